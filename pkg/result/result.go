// Package result holds what every answer shares: its description, its table, the
// source of its data, the report of progress, and the bad-input error.
//
// An answer describes itself once, as a [Describer]. The shell's text, the JSON
// and the notebook's card all render that one [Description].
package result

import "github.com/optcert/optcert/internal/fault"

// ErrInput is matched, with [errors.Is], by every error that bad input caused.
var ErrInput = fault.ErrInput

// Progress is told that done of total units of work are finished, by one
// goroutine at a time. A total of 0 is unknown.
type Progress = func(done, total int)
