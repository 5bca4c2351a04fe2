package main

import (
	"cmp"
	"context"
	"math"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
)

// problemFlags are the flags that state a problem: an optimizer on a loss.
type problemFlags struct {
	flags *pflag.FlagSet
	// tuned is set by a command that chooses the learning rate itself.
	tuned bool
	// swept is set by a command that takes several values of a parameter.
	swept bool
	// ownBatches is set by a command that has batch sizes of its own, unless --batch lists them.
	ownBatches bool
	// leaveData is set by a command that reads --data itself. The problem then has no loss.
	leaveData bool

	parameters
	optimizer, system string
	standard          bool
	// conditions takes the flags that are fields of the problem as they stand.
	conditions certify.Problem

	spectrum, data string
	paperModel     bool
	samples        float64
	bins           int
	loss           certify.LossSettings
	reader         *dataFlags
	gram           *gramFlags

	mu, lipschitz float64
	history       int
}

func addProblemFlags(cmd *cobra.Command) *problemFlags {
	flags := cmd.Flags()
	flags.SortFlags = false
	f := &problemFlags{flags: flags}
	flags.StringVar(&f.optimizer, "optimizer", "", "the optimizer's `NAME`: gd (the default), hb, nag, tm, qhm, lookahead or custom")
	f.add(flags, certify.LR, "learning rate")
	f.add(flags, certify.Momentum, "momentum β (default 0)")
	f.add(flags, certify.Nu, "weight ν of the momentum in qhm")
	f.add(flags, certify.Lookahead, "look-ahead γ of the optimizer lookahead")
	flags.StringVar(&f.system, "system", "", "JSON `FILE` with the matrices A, B and C of a custom optimizer, ξ⁺ = Aξ + lr·B∇f(Cξ)")
	flags.BoolVar(&f.standard, "standard", false, "use the textbook lr and momentum for the loss's extreme eigenvalues")

	f.add(flags, certify.WeightDecay, "add this multiple of θ to each gradient, as PyTorch's SGD does (default 0)")

	f.add(flags, certify.Batch, "size of a batch, or its mean under Bernoulli sampling (default: the full batch)")
	flags.StringVar((*string)(&f.conditions.Sampling), "sampling", "", "how batches are drawn, `bernoulli|fixed|shuffled` (default: bernoulli)")
	flags.BoolVar(&f.conditions.DropLast, "drop-last", false, "leave out the short last batch of a shuffled epoch")
	f.add(flags, certify.Delta1, "bound δ₁ on the Jacobian's change on the side of the samples (default 0)")
	f.add(flags, certify.Delta2, "bound δ₂ on its change on the side of the parameters (default 0)")
	flags.BoolVar(&f.conditions.FirstOrder, "first-order", false, "use Theorem 3 as printed, which claims nothing about the Jacobian set")
	flags.BoolVar(&f.conditions.RangeOnly, "range-only", false, "assume that the Jacobian changes within its own range only")
	f.add(flags, certify.LabelNoise, "variance of the label noise (default 0)")

	flags.StringVar(&f.spectrum, "spectrum", "", "`FILE` of Hessian eigenvalues, with optional counts (default: 1/i for i = 1…1000, with 2000 samples)")
	flags.Float64Var(&f.samples, "samples", 0, "size `N` of the training set behind the spectrum, or of which the rows are a random part")
	flags.StringVar(&f.data, "data", "", "`FILE` with one sample a row: a design matrix or a per-sample Jacobian")
	f.gram = addGramFlags(flags)
	flags.Float64Var(&f.loss.ZeroBelow, "zero-below", 0, "count eigenvalues up to this `SIZE` as zero (default: what rounding explains)")
	flags.IntVar(&f.bins, "bins", 0, "round the eigenvalues down to `N` log-spaced values")
	flags.BoolVar(&f.paperModel, "paper-model", false, "use the ten bins of the paper's figures, which understate the noise")
	flags.Float64Var(&f.mu, "mu", 0, "with --lipschitz, take every `M`-strongly convex function as the loss")
	flags.Float64Var(&f.lipschitz, "lipschitz", 0, "Lipschitz constant `L` of those functions' gradients")
	flags.IntVar(&f.history, "history", 1, "let proofs for those functions remember `N` past steps, from 0 to 8")
	flags.BoolVar(&f.conditions.Sensitivity, "sensitivity", false, "also bound the effect of additive gradient noise on those functions")
	f.reader = addDataFlags(flags)
	return f
}

// problem reads the files that the flags name, and returns the problem. A swept
// parameter has its first value.
func (f *problemFlags) problem(ctx context.Context, _ *app) (p certify.Problem, err error) {
	if err := f.check(); err != nil {
		return p, err
	}
	p = f.conditions
	p.Delta1, p.Delta2 = f.first(certify.Delta1), f.first(certify.Delta2)
	p.LabelNoise, p.WeightDecay = f.first(certify.LabelNoise), f.first(certify.WeightDecay)
	if f.flags.Changed("batch") {
		if p.Batch, err = wholeNumber("batch", f.first(certify.Batch)); err != nil {
			return p, err
		}
	}
	if p.Optimizer, err = f.readOptimizer(); err != nil {
		return p, err
	}
	if p.Loss, err = f.readLoss(ctx); err != nil {
		return p, err
	}
	if f.flags.Changed("bins") {
		if p.Loss, err = p.Loss.Binned(f.bins); err != nil {
			return p, err
		}
	}
	if f.standard {
		smallest, largest := p.Loss.Curvature()
		p.Optimizer, err = control.Standard(p.Optimizer.Kind, smallest+p.WeightDecay, largest+p.WeightDecay)
	}
	return p, err
}

// check refuses flags that make no sense together.
func (f *problemFlags) check() error {
	if axes := f.axes(); len(axes) > 0 && !f.swept {
		return fault.Input("--%s has %d values; give one, or use the command sweep", axes[0].Parameter, len(axes[0].Values))
	}
	for _, name := range []string{"optimizer", "system", "spectrum", "data"} {
		if flag := f.flags.Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fault.Input("--%s is empty; give it a value or leave it out", name)
		}
	}
	when := refuser(f.flags)
	hasRows := f.data != "" || f.gram.path != ""
	return cmp.Or(
		f.gram.check(f.flags),
		when(f.tuned, "cannot be given, because the learning rate is being tuned", "lr", "standard"),
		when(f.standard, "cannot be given with --standard, which sets it", "lr", "momentum"),
		when(!f.flags.Changed("mu"), "needs --mu, the strong convexity", "lipschitz", "history", "sensitivity"),
		when(!f.flags.Changed("lipschitz"), "needs --lipschitz, the Lipschitz constant of the gradient", "mu"),
		when(f.flags.Changed("mu"), "belongs to a quadratic loss, so it cannot be given with --mu and --lipschitz",
			"spectrum", "data", "paper-model", "samples", "bins", "batch", "sampling", "range-only", "first-order"),
		when(!f.flags.Changed("batch") && !f.ownBatches, "says how batches are drawn, so it needs --batch", "sampling"),
		when(!f.flags.Changed("delta1") && !f.flags.Changed("delta2"), "is about the uncertainty, so it needs --delta1 or --delta2", "first-order", "range-only"),
		when(f.paperModel, "cannot be given with --paper-model, which is a whole loss", "spectrum", "data", "samples", "bins"),
		when(f.data != "", "cannot be given with --data, whose rows are the samples and set the spectrum", "spectrum"),
		when(!hasRows, "applies to --data only", sampleFlags()...),
		when(!hasRows && f.spectrum == "", "applies to a file, so it needs --spectrum or --data", append(tableFlags(), "zero-below")...),
		when(f.spectrum != "" && !f.flags.Changed("samples"), "needs --samples, the size of the training set behind the spectrum", "batch", "label-noise"),
	)
}

func (f *problemFlags) readOptimizer() (control.Optimizer, error) {
	name := cmp.Or(f.optimizer, string(control.KindGD))
	if f.optimizer == "" && f.system != "" {
		name = string(control.KindCustom)
	}
	kind, err := control.ParseKind(name)
	if err != nil {
		return control.Optimizer{}, asInput(err)
	}
	for _, own := range []struct {
		kind control.Kind
		flag string
	}{{control.KindQHM, "nu"}, {control.KindLookahead, "lookahead"}, {control.KindCustom, "system"}} {
		switch given := f.flags.Changed(own.flag); {
		case given && kind != own.kind:
			return control.Optimizer{}, fault.Input("--%s belongs to --optimizer %s, not %s", own.flag, own.kind, kind)
		case !given && kind == own.kind:
			return control.Optimizer{}, fault.Input("--optimizer %s needs --%s", kind, own.flag)
		}
	}
	o := control.Optimizer{Kind: kind, LR: 1}
	if kind == control.KindCustom {
		if o, err = readSystem(f.system); err != nil {
			return o, err
		}
	}
	o.Momentum, o.Nu, o.Lookahead = f.first(certify.Momentum), f.first(certify.Nu), f.first(certify.Lookahead)
	switch {
	case f.flags.Changed("lr"):
		o.LR = f.first(certify.LR)
	case !f.tuned && !f.standard && kind != control.KindCustom:
		return o, fault.Input("--lr is missing; give a learning rate, add --standard for the textbook one, or use the command tune")
	}
	_, err = o.Realize()
	return o, asInput(err)
}

func readSystem(path string) (control.Optimizer, error) {
	s, err := dataset.ReadSystem(path)
	if err != nil {
		return control.Optimizer{}, err
	}
	o, err := control.Custom(s.A, s.B, s.C)
	if err != nil {
		return o, fault.Input("%s: %w", path, err)
	}
	return o, nil
}

func (f *problemFlags) readLoss(ctx context.Context) (*certify.Loss, error) {
	f.reader.Threads = f.loss.Threads
	switch {
	case f.flags.Changed("mu"):
		return certify.SmoothWithHistory(f.mu, f.lipschitz, f.history)
	case f.paperModel:
		return certify.PaperModel(), nil
	case f.leaveData:
		return nil, nil
	}
	samples, err := wholeNumber("samples", f.samples)
	switch given := f.flags.Changed("samples"); {
	case err != nil && given:
		return nil, err
	case f.data != "" || f.gram.path != "":
		loss, err := f.readRows(ctx)
		if err != nil || !given {
			return loss, err
		}
		return loss.PartOf(samples)
	case f.spectrum == "" && !given:
		return certify.PaperSpectrum(), nil
	case f.spectrum == "":
		eigenvalues, counts := certify.PaperSpectrum().Eigenvalues()
		return certify.Spectrum(eigenvalues, counts, samples)
	}
	s, err := readWith(ctx, f.reader, f.spectrum, dataset.ReadSpectrum)
	if err != nil {
		return nil, err
	}
	f.loss.Source = s.Source
	loss, err := certify.Spectrum(s.Eigenvalues, s.Counts, samples, f.loss)
	return loss, inFile(f.spectrum, err)
}

func (f *problemFlags) readRows(ctx context.Context) (*certify.Loss, error) {
	if f.gram.path != "" {
		return f.gram.read(ctx, f.reader, f.loss)
	}
	m, err := f.reader.read(ctx, f.data)
	if err != nil {
		return nil, orLarge(err)
	}
	loss, err := certify.Data(ctx, m, f.loss)
	return loss, orLarge(inFile(f.data, err))
}

func wholeNumber(flag string, value float64) (int, error) {
	const most = 1e15
	if !(value >= 1 && value <= most) || value != math.Trunc(value) {
		return 0, fault.Input("--%s is %v; it must be a whole number from 1 to %g", flag, value, most)
	}
	return int(value), nil
}
