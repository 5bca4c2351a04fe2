package paper

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/sdp"
)

// Preset chooses between speed and the papers' full sizes.
type Preset string

// The presets. The zero value means Quick.
const (
	Quick Preset = "quick"
	Paper Preset = "paper"
)

// Options control how the figures of the catalogue are computed. The zero value works.
type Options struct {
	Preset Preset
	// Backend solves the semidefinite programs. Nil means the native one.
	Backend sdp.Backend
	// MNIST is the folder of the MNIST files. Empty means the user's cache.
	MNIST string
	// Progress, if set, hears how much of the figure at work is done.
	Progress result.Progress
}

func (o Options) settings(tol float64) certify.Settings {
	return certify.Settings{Tol: tol, Backend: o.Backend, Progress: o.Progress}
}

// pick returns the value for the preset.
func pick[T any](o Options, quick, paper T) T {
	if o.Preset == Paper {
		return paper
	}
	return quick
}

func (o Options) validate() error {
	if o.Preset != "" && o.Preset != Quick && o.Preset != Paper {
		return fault.Input("preset %q is unknown; choose quick or paper", o.Preset)
	}
	return nil
}

// Info identifies a figure of the catalogue.
type Info struct {
	Name, Title string
}

// recipe makes one figure of the catalogue, which then takes the recipe's name and title.
type recipe struct {
	name, title string
	build       builder
}

type builder func(context.Context, Options) (*plot.Figure, error)

// recipes is the catalogue, in the order of the report. Each call makes new
// recipes, so what two figures share lasts for one run.
func recipes() []recipe {
	bestLRs, bestGaps := tunedFigures()
	fullBatchLRs, fullBatchGaps := uncertaintyFigures(0)
	smallBatchLRs, smallBatchGaps := uncertaintyFigures(20)
	return []recipe{
		{"fig01", "Figure 1. The noisy quadratic model in feedback with the Jacobian's perturbation", uncertaintyDiagramFigure},
		{"fig02", "Figure 2. Convergence rate against learning rate and batch size, β = 0.999", rateFigure(0.999, 1e-5, []float64{1e-4, 1e-3, 0.01, 0.1, 1})},
		{"fig03", "Figure 3. Best learning rate against batch size", bestLRs},
		{"fig04", "Figure 4. Best convergence rate against batch size, for several momenta", bestGaps},
		{"fig05", "Figure 5. A linear model on MNIST, beside the predicted edge", linearFigure},
		{"fig06", "Figure 6. Best rate under Jacobian uncertainty, full batch", fullBatchGaps},
		{"fig07", "Figure 7. A ReLU network on MNIST, in SP and μP", networkFigure},
		{"fig08", "Figure 8. One step of heavy ball and of Nesterov", stepFigure},
		{"fig09", "Figure 9. The optimizer as a feedback controller", loopDiagramFigure},
		{"fig10", "Figure 10. Bode plot of gradient descent, heavy ball and Nesterov", bodeFigure},
		{"fig11", "Figure 11. Convergence rate against learning rate and batch size, β = 0.99", rateFigure(0.99, 1e-3, []float64{0.003, 0.03, 0.1, 0.3, 1})},
		{"fig12", "Figure 12. Convergence rate against learning rate and batch size, β = 0.9", rateFigure(0.9, 0.01, []float64{0.03, 0.1, 0.3, 1, 2})},
		{"fig13", "Figure 13. Best rate under Jacobian uncertainty, batch size 20", smallBatchGaps},
		{"fig14", "Figure 14. The learning rates of Figure 6", fullBatchLRs},
		{"fig15", "Figure 15. The learning rates of Figure 13", smallBatchLRs},
		{"nyquist", "Nyquist plots of gradient descent, heavy ball and Nesterov", nyquistFigure},
		{"root-locus", "Root loci of gradient descent, heavy ball and Nesterov", rootLocusFigure},
		{"pid", "Nesterov as a PID controller (eq. 35)", pidFigure},
		{"ode", "The plain and high-resolution differential equations against real iterates (eqs. 33 and 34)", odeFigure},
		{"measured-decay", "Measured decay of real minibatch least squares, against the default model and the paper's", decayFigure},
		{"bounds", "How tight Theorem 3 is", boundsFigure},
		{"jacobian-set", "Theorem 3 beside the proof for the Jacobian set and its witness", jacobianSetFigure},
		{"design", "Designing a momentum method", designFigure},
		{"smooth", "Rates on smooth strongly convex functions", smoothFigure},
		{"nss-path", "Paper B, Figure 1: a path and the set D", pathFigure},
		{"nss-quadratic", "NSS: a quadratic under constant, swinging and fading noise", quadraticFigure},
		{"nss-threshold", "scNSS: a true threshold under multiplicative noise", thresholdFigure},
		{"nss-integral", "iNSS only: a loss that flattens out", integralFigure},
		{"nss-lqr", "LQR policy gradient under noise", lqrFigure},
		{"nss-lqr-gain", "LQR: the gap against the size of the noise", lqrGainFigure},
		{"nss-lqr-failure", "LQR: a learning rate that fades loses stability", lqrFailureFigure},
		{"nss-logistic", "Logistic regression under noise", logisticFigure},
		{"nss-logistic-gain", "Logistic regression: the gap against the size of the noise", logisticGainFigure},
		{"nss-errata", "Paper B's eqs. 35 and 36 against an exact law", errataFigure},
	}
}

// Catalogue lists the figures that [Build] and [WriteReport] know.
func Catalogue() []Info {
	var list []Info
	for _, r := range recipes() {
		list = append(list, Info{r.name, r.title})
	}
	return list
}

// Build computes several figures, in the order named. It does only
// once the work that they share, as Figures 6 and 14 do.
func Build(ctx context.Context, names []string, o Options) ([]*plot.Figure, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	all := recipes()
	chosen := make([]recipe, len(names))
	for n, name := range names {
		i := slices.IndexFunc(all, func(r recipe) bool { return r.name == canonical(name) })
		if i < 0 {
			return nil, unknownFigure(all, name)
		}
		chosen[n] = all[i]
	}
	built := make([]*plot.Figure, len(chosen))
	for n, r := range chosen {
		var err error
		if built[n], err = r.run(ctx, o); err != nil {
			return nil, err
		}
	}
	return built, nil
}

func canonical(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if n, err := strconv.Atoi(strings.TrimPrefix(name, "fig")); err == nil {
		return fmt.Sprintf("fig%02d", n)
	}
	return name
}

// choose keeps the named recipes, or all if none is named. "nss" stands for every "nss-…".
func choose(all []recipe, names []string) ([]recipe, error) {
	wanted := make([]bool, len(all))
	for _, name := range names {
		found := false
		stem := strings.TrimSuffix(canonical(name), "-")
		exact := slices.ContainsFunc(all, func(r recipe) bool { return r.name == stem })
		for i, r := range all {
			if r.name == stem || !exact && strings.HasPrefix(r.name, stem+"-") {
				wanted[i], found = true, true
			}
		}
		if !found {
			return nil, unknownFigure(all, name)
		}
	}
	var chosen []recipe
	for i, r := range all {
		if wanted[i] || len(names) == 0 {
			chosen = append(chosen, r)
		}
	}
	return chosen, nil
}

func unknownFigure(all []recipe, name string) error {
	var names []string
	for _, r := range all {
		names = append(names, r.name)
	}
	return fault.Input("figure %q is unknown; choose from %s", name, strings.Join(names, ", "))
}

// run turns a panic into an error, so that a fault in one figure does not lose the others.
func (r recipe) run(ctx context.Context, o Options) (f *plot.Figure, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			f, err = nil, fmt.Errorf("internal error: %v", cause)
		}
	}()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if f, err = r.build(ctx, o); err != nil {
		return nil, err
	}
	f.Name, f.Title = r.name, r.title
	return f, nil
}
