package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/figures"
)

func newFiguresCommand(a *app) *cobra.Command {
	var (
		o       figures.ReportOptions
		out     string
		solver  *backendFlags
		formats []string
		list    bool
	)
	cmd := &cobra.Command{
		Use:   "figures [NAME...]",
		Short: "Compute the papers' figures and check their claims",
		Long: "Figures writes NAME.png, NAME.csv and index.html, a page that sets each figure beside the\n" +
			"paper's claims. Without names it writes all. One failing figure does not lose the others.",
		Example: "  optcert figures\n  optcert figures fig02 fig06 --format png,pdf --out paper",
		RunE: func(cmd *cobra.Command, names []string) (err error) {
			if list {
				return printCatalogue(a)
			}
			if o.Backend, err = solver.open(); err != nil {
				return err
			}
			defer release(o.Backend)
			for _, format := range formats {
				o.Formats = append(o.Formats, chart.Format(format))
			}
			bar := a.progress("figures")
			o.Names, o.Progress = names, func(done, total int) { bar.update(done, total) }
			o.Start = func(f figures.Info) { bar = a.progress(f.Name) }
			o.Done = func(out figures.Outcome) {
				if bar.clear(); !a.json {
					fmt.Fprintln(a.stdout, outcomeLine(out))
				}
			}
			report, err := figures.WriteReport(cmd.Context(), out, o)
			bar.clear()
			if report != nil && report.Index != "" {
				values := reportFields(report)
				values["backend"] = o.Backend.Name()
				if err := a.print("backend: "+o.Backend.Name()+"\nreport: "+report.Index, values); err != nil {
					return err
				}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&out, "out", "figures", "`folder` to write to")
	flags.StringVar((*string)(&o.Preset), "preset", string(figures.Quick), "`quick|paper`: paper uses finer grids and the full sizes")
	flags.StringSliceVar(&formats, "format", []string{string(chart.PNG)}, "picture formats, any of `png,svg,pdf`")
	solver = addBackendFlags(flags)
	flags.StringVar(&o.MNIST, "mnist", "", "`folder` of the MNIST files (default: the user's cache)")
	flags.BoolVar(&list, "list", false, "list the figures and write nothing")
	return cmd
}

func printCatalogue(a *app) error {
	var words strings.Builder
	var list []fields
	for _, f := range figures.Catalogue() {
		fmt.Fprintf(&words, "%-22s %s\n", f.Name, f.Title)
		list = append(list, fields{"name": f.Name, "title": f.Title})
	}
	return a.print(words.String(), fields{"figures": list})
}

func reportFields(r *figures.Report) fields {
	var list []fields
	for _, out := range r.Outcomes {
		claims := []figures.Claim{}
		if out.Figure != nil {
			claims = append(claims, out.Figure.Claims...)
		}
		entry := fields{"name": out.Name, "title": out.Title, "files": append([]string{}, out.Files...), "claims": claims}
		if out.Err != nil {
			entry["error"] = out.Err.Error()
		}
		list = append(list, entry)
	}
	return fields{"index": r.Index, "figures": list}
}

// outcomeLine says what was written for a figure, and how its claims fared.
func outcomeLine(out figures.Outcome) string {
	if out.Err != nil {
		return out.Name + ": failed"
	}
	line := strings.Join(out.Files, ", ")
	if claims := out.Figure.Claims; len(claims) > 0 {
		line += ": " + plot.Tally(claims)
	}
	return line
}
