package figures

import (
	"context"

	"github.com/optcert/optcert/internal/paper"
)

type (
	// Options choose the Preset, the SDP Backend and the MNIST folder of the papers'
	// figures, and hear their Progress. The zero value works.
	Options = paper.Options
	// ReportOptions add the Names of a report's figures and their Formats.
	ReportOptions = paper.ReportOptions
	// Report has the path of the page, Index, and an Outcome for each figure.
	Report = paper.Report
	// Outcome is what became of one figure of a report.
	Outcome = paper.Outcome
	// Info is a figure's Name and Title.
	Info = paper.Info
)

// The presets. Paper uses finer grids and the papers' full sizes.
const (
	Quick = paper.Quick
	Paper = paper.Paper
)

// Catalogue lists the figures that [Build] and [WriteReport] know.
func Catalogue() []Info { return paper.Catalogue() }

// Build computes one figure of the catalogue. "fig02", "fig2" and "2" name the same one.
func Build(ctx context.Context, name string, o Options) (*Figure, error) {
	built, err := paper.Build(ctx, []string{name}, o)
	if err != nil {
		return nil, err
	}
	return built[0], nil
}

// WriteReport computes figures of the catalogue, and writes NAME.png, NAME.csv and
// a self-contained index.html to the folder dir, which it creates. The page keeps
// the other figures that earlier calls left there. If that would replace a file that
// optcert did not write, the call is refused before any work.
//
// A figure that fails does not stop the others, and cancellation keeps those
// that are finished. In both cases the report is returned with the error.
func WriteReport(ctx context.Context, dir string, o ReportOptions) (*Report, error) {
	return paper.WriteReport(ctx, dir, o)
}
