package figures

import "github.com/optcert/optcert/pkg/certify"

// SweepTable is the table of [SweepPlot] without the picture, for a sweep over
// any number of parameters.
func SweepTable(grid *certify.Grid) Table { return sweepTable([]*certify.Grid{grid}) }
