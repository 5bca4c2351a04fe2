package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/result"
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
			"paper's claims. Without names it writes all. One failing figure does not lose the others.\n" +
			"A file that optcert did not write is never replaced.",
		Example: "  optcert figures\n  optcert figures fig02 fig06 --format png,pdf --out paper",
		RunE: func(cmd *cobra.Command, names []string) (err error) {
			if list {
				return a.answer(catalogue())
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
				return errors.Join(err, a.answer(report))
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

func catalogue() result.Description {
	var d result.Description
	var list []result.Values
	for _, f := range figures.Catalogue() {
		d.Details += fmt.Sprintf("%-22s %s\n", f.Name, f.Title)
		list = append(list, result.Values{"name": f.Name, "title": f.Title})
	}
	d.Set("figures", list)
	return d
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
