package paper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
)

// ReportOptions control [WriteReport]. The zero value writes every figure as PNG.
type ReportOptions struct {
	Options
	// Names are the figures to write. A stem such as "nss" stands for every
	// figure named "nss-…". None means all.
	Names []string
	// Formats are the picture files to write. None means PNG.
	Formats []chart.Format
	// Start, if set, hears of each figure as work on it begins.
	Start func(Info)
	// Done, if set, hears of each figure as it is finished.
	Done func(Outcome)
}

// Outcome is what became of one figure of a report.
type Outcome struct {
	Info
	// Figure is nil if it could not be computed.
	Figure *plot.Figure
	// Files are the names of the files written to the report's folder.
	Files []string
	Err   error

	// png is the picture for the page.
	png []byte
}

// Report is a folder of figures.
type Report struct {
	// Index is the path of the page that shows them all, or empty if none was written.
	Index    string
	Outcomes []Outcome
}

// WriteReport computes figures of the catalogue and writes NAME.png, NAME.csv
// and a self-contained index.html to the folder dir, which it creates. The page
// keeps the other figures that earlier calls left there, as listed in index.json.
//
// A figure that fails does not stop the others, and cancellation keeps those
// that are finished. In both cases the report is returned with the error.
func WriteReport(ctx context.Context, dir string, o ReportOptions) (*Report, error) {
	return writeReport(ctx, recipes(), dir, o)
}

func writeReport(ctx context.Context, all []recipe, dir string, o ReportOptions) (*Report, error) {
	chosen, err := choose(all, o.Names)
	if err = cmp.Or(err, o.validate()); err != nil {
		return nil, err
	}
	formats, err := parseFormats(o.Formats)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fault.Input("cannot make the folder %q: %w", dir, err)
	}

	report := &Report{}
	var failures []error
	for _, r := range chosen {
		out := Outcome{Info: Info{r.name, r.title}}
		if o.Start != nil {
			o.Start(out.Info)
		}
		if out.Figure, out.Err = r.run(ctx, o.Options); out.Err == nil {
			out.Err = out.write(dir, formats)
		} else if ctx.Err() != nil {
			failures = append(failures, ctx.Err())
			break
		}
		if out.Err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.name, out.Err))
		}
		report.Outcomes = append(report.Outcomes, out)
		if o.Done != nil {
			o.Done(out)
		}
	}
	if len(report.Outcomes) > 0 {
		report.Index, err = writeIndex(dir, all, report.Outcomes, o.Options)
		failures = append(failures, err)
	}
	return report, errors.Join(failures...)
}

func parseFormats(names []chart.Format) ([]chart.Format, error) {
	if len(names) == 0 {
		return []chart.Format{chart.PNG}, nil
	}
	var formats []chart.Format
	for _, name := range names {
		format, err := chart.ParseFormat(string(name))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(formats, format) {
			formats = append(formats, format)
		}
	}
	return formats, nil
}

// write saves as many of the figure's files as it can.
func (out *Outcome) write(dir string, formats []chart.Format) error {
	var failures []error
	save := func(extension string, write func(path string) error) {
		name := out.Name + "." + extension
		if err := write(filepath.Join(dir, name)); err != nil {
			failures = append(failures, err)
		} else {
			out.Files = append(out.Files, name)
		}
	}
	if len(out.Figure.Table.Columns) > 0 {
		save("csv", out.Figure.Save)
	}
	var err error
	if out.png, err = out.Figure.Render(chart.PNG); err != nil {
		return errors.Join(append(failures, err)...)
	}
	for _, format := range formats {
		if format == chart.PNG {
			save("png", func(path string) error { return safefile.WriteFile(path, out.png) })
		} else {
			save(string(format), out.Figure.Save)
		}
	}
	return errors.Join(failures...)
}
