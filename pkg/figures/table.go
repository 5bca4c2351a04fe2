package figures

import "github.com/optcert/optcert/pkg/result"

// Table has one row for each plotted point.
type Table = result.Table

// Cell is one entry of a [Table].
type Cell = result.Cell
