package figures

import "github.com/optcert/optcert/internal/plot"

type (
	// Figure is a Picture with its Title, its Caption, the Table of what is plotted
	// and the Claims that it tests. It is plain data, which encoding/gob stores
	// whole, and may be edited before Save or Render draws it.
	Figure = plot.Figure
	// Table has one row for each plotted point.
	Table = plot.Table
	// Claim is a Statement that a figure tests, with its Source, Verdict and Evidence.
	Claim = plot.Claim
	// Verdict says whether a figure's numbers bear a claim out.
	Verdict = plot.Verdict
)

// The verdicts. Untested means that the figure has no numbers that decide the claim.
const (
	Supported    = plot.Supported
	Partly       = plot.Partly
	NotSupported = plot.NotSupported
	Untested     = plot.Untested
)
