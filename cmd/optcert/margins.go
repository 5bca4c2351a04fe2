package main

import (
	"context"
	"maps"
	"math/cmplx"
	"slices"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/result"
)

func newMarginsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "margins",
		Short: "Find an optimizer's gain, phase and delay margins at one curvature",
		Long: `Treat the optimizer as a feedback loop around the loss ½·h·θ², without noise.
The gain margin is the factor by which the learning rate or the curvature h can
grow, and the delay margin is how many steps old the gradient can be.

Margins are computed, not proved. Frequencies are in radians per step.`,
		Example: `  optcert margins --optimizer nag --lr 0.5 --momentum 0.9
  optcert margins --optimizer hb --lr 0.01 --momentum 0.99 --curvature 40 --bode bode.png`,
		Args: cobra.NoArgs,
	}
	// Of a problem's flags, only the optimizer's apply.
	problem, flags := addProblemFlags(&cobra.Command{}), cmd.Flags()
	flags.SortFlags = false
	for _, name := range []string{"optimizer", "lr", "momentum", "nu", "lookahead", "system"} {
		flags.AddFlag(problem.flags.Lookup(name))
	}
	curvature := flags.Float64("curvature", 1, "the Hessian's eigenvalue `H`")
	plots := []loopPlot{
		{flag: "bode", draw: func(_ context.Context, l ...figures.Loop) (*figures.Figure, error) { return figures.BodePlot(l...) }},
		{flag: "nyquist", draw: func(_ context.Context, l ...figures.Loop) (*figures.Figure, error) { return figures.NyquistPlot(l...) }},
		{flag: "root-locus", draw: figures.RootLocusPlot},
	}
	for i, p := range plots {
		flags.StringVar(&plots[i].path, p.flag, "", "write the "+p.flag+" plot (.png, .svg, .pdf) or its table (.csv) to this `FILE`")
		writes(flags, pictureOutput, p.flag)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !flags.Changed("lr") && !flags.Changed("system") {
			return fault.Input("--lr is missing; give a learning rate")
		}
		wanted := slices.DeleteFunc(plots, func(p loopPlot) bool { return !flags.Changed(p.flag) })
		if err := problem.check(); err != nil {
			return err
		}
		o, err := problem.readOptimizer()
		if err != nil {
			return err
		}
		d, err := describeMargins(o, *curvature)
		if err != nil {
			return err
		}
		files := []string{}
		for _, p := range wanted {
			f, err := p.draw(cmd.Context(), figures.Loop{Optimizer: o, Curvature: *curvature})
			if err == nil {
				err = f.Save(p.path)
			}
			if err != nil {
				return err
			}
			d.Say("wrote", "%s", p.path)
			files = append(files, p.path)
		}
		d.Set("files", files)
		return a.answer(d)
	}
	return cmd
}

// loopPlot is a flag that names the file of a plot.
type loopPlot struct {
	flag, path string
	draw       func(context.Context, ...figures.Loop) (*figures.Figure, error)
}

// describeMargins adds the optimizer and its closed loop to what the margins say.
func describeMargins(o control.Optimizer, curvature float64) (d result.Description, err error) {
	loop, err := o.Loop(curvature)
	if err != nil {
		return d, err
	}
	m, err := loop.Margins()
	if err != nil {
		return d, err
	}
	closed, err := control.Feedback(loop, nil)
	if err != nil {
		return d, err
	}
	poles, err := closed.Poles()
	var rho float64
	pairs := make([][]float64, len(poles))
	for i, p := range poles {
		rho, pairs[i] = max(rho, cmplx.Abs(p)), []float64{real(p), imag(p)}
	}
	d = m.Describe()
	d.Say("rate ρ", "%.10g", rho)
	d.Say("optimizer", "%v, at curvature %g, without noise", o, curvature)
	d.Say("units", "the delay is in steps, and frequencies are in radians per step")
	maps.Copy(d.Values, result.Values{"rho": rho, "poles": pairs, "curvature": curvature})
	return d, err
}
