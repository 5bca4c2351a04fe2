package paper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/sdp"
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

	// png and narrow are the pictures for the page.
	png, narrow []byte
}

// Report is a folder of figures.
type Report struct {
	// Index is the path of the page that shows them all, or empty if none was written.
	Index string
	// Backend names the solver of the semidefinite programs.
	Backend  string
	Outcomes []Outcome
}

// WriteReport is described in pkg/figures.
func WriteReport(ctx context.Context, dir string, o ReportOptions) (*Report, error) {
	return writeReport(ctx, recipes(), folder(dir), o)
}

func writeReport(ctx context.Context, all []recipe, dir folder, o ReportOptions) (*Report, error) {
	chosen, badName := choose(all, o.Names)
	formats, badFormat := parseFormats(o.Formats)
	if err := cmp.Or(badName, o.validate(), badFormat); err != nil {
		return nil, err
	}
	var names []string
	for _, r := range chosen {
		for _, format := range formats {
			names = append(names, r.name+"."+string(format))
		}
	}
	if err := dir.prepare(names); err != nil {
		return nil, err
	}

	report := &Report{Backend: cmp.Or[sdp.Backend](o.Backend, nativesdp.Backend{}).Name()}
	var sections []section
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
		report.Outcomes, sections = append(report.Outcomes, out), append(sections, newSection(out, o.Preset, report.Backend))
		if o.Done != nil {
			o.Done(out)
		}
	}
	if len(sections) > 0 {
		err := dir.writePage(all, sections)
		if failures = append(failures, err); err == nil {
			report.Index = dir.path(pageName)
		}
	}
	return report, errors.Join(failures...)
}

// parseFormats returns the formats of a figure's files, from its table on.
func parseFormats(names []chart.Format) ([]chart.Format, error) {
	formats := []chart.Format{plot.CSV}
	if len(names) == 0 {
		return append(formats, chart.PNG), nil
	}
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

// write saves the figure's files, up to the first that fails.
func (out *Outcome) write(dir folder, formats []chart.Format) (err error) {
	var drawing sync.WaitGroup
	defer drawing.Wait()
	drawing.Go(func() { out.narrow = narrow(out.Figure.Picture) })
	if out.png, err = out.Figure.Render(chart.PNG); err != nil {
		return err
	}
	x, err := dir.index()
	if err != nil {
		return err
	}
	// If the run is killed before it writes the page, the new picture must not inherit the old claims.
	x.Sections = slices.DeleteFunc(x.Sections, func(s section) bool { return s.Name == out.Name })
	for _, format := range formats {
		if format == plot.CSV && len(out.Figure.Table.Columns) == 0 {
			continue
		}
		name, content := out.Name+"."+string(format), out.png
		if format != chart.PNG {
			if content, err = out.Figure.Render(format); err != nil {
				return err
			}
		}
		if err := dir.write(x, name, content); err != nil {
			return err
		}
		out.Files = append(out.Files, name)
	}
	return nil
}

// Describe names the page, and lists each figure's files and verdicts.
func (r *Report) Describe() result.Description {
	if r == nil || r.Index == "" {
		return result.Description{Headline: "no report was written"}
	}
	var list []result.Values
	var claims []plot.Claim
	for _, out := range r.Outcomes {
		entry := result.Values{"name": out.Name, "title": out.Title, "files": append([]string{}, out.Files...), "claims": []plot.Claim{}}
		if out.Figure != nil && len(out.Figure.Claims) > 0 {
			entry["claims"], claims = out.Figure.Claims, append(claims, out.Figure.Claims...)
		}
		if out.Err != nil {
			entry["error"] = out.Err.Error()
		}
		list = append(list, entry)
	}
	d := result.Description{Headline: "report: " + r.Index, Values: result.Values{"index": r.Index, "backend": r.Backend, "figures": list}}
	d.Say("backend", "%s", r.Backend)
	if len(claims) > 0 {
		d.Say("claims", "%s", plot.Tally(claims))
	}
	return d
}

func (r *Report) String() string { return r.Describe().String() }
