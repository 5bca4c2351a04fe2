package figures

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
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
	// Progress, if set, hears how much of the named figure is done. It may be
	// called from several goroutines at once.
	Progress func(name string, done, total int)

	// name is the figure being built.
	name string
}

// progress reports on the figure being built.
func (o Options) progress(done, total int) {
	if o.Progress != nil {
		o.Progress(o.name, done, total)
	}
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
	build       func(context.Context, Options) (*Figure, error)
}

// recipes lists paper A's numbered figures in order, then the rest as they come.
// Each call makes new recipes, so what a group shares lasts for one run.
func recipes() []recipe {
	all := slices.Concat(
		// One line per group of figures.
		diagramFigures(),
		rateFigures(),
		tunedFigures(),
		uncertaintyFigures(),
		loopFigures(),
		viewFigures(),
		decayFigures(),
		boundsFigures(),
		designFigures(),
		smoothFigures(),
		mnistFigures(),
		noiseFigures(),
	)
	rank := func(r recipe) string {
		if strings.HasPrefix(r.name, "fig") {
			return r.name
		}
		return "rest"
	}
	slices.SortStableFunc(all, func(a, b recipe) int { return cmp.Compare(rank(a), rank(b)) })
	return all
}

// shared lets the recipes of a group, which run one after another, compute something once.
func shared[T any](compute func(context.Context, Options) (T, error)) func(context.Context, Options) (T, error) {
	var (
		value T
		err   error
		done  bool
	)
	return func(ctx context.Context, o Options) (T, error) {
		if !done {
			value, err = compute(ctx, o)
			done = true
		}
		return value, err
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

// Build computes one figure of the catalogue. "fig02", "fig2" and "2" name the same one.
func Build(ctx context.Context, name string, o Options) (*Figure, error) {
	built, err := BuildMany(ctx, []string{name}, o)
	if err != nil {
		return nil, err
	}
	return built[0], nil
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
func (r recipe) run(ctx context.Context, o Options) (f *Figure, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			f, err = nil, fmt.Errorf("internal error: %v", cause)
		}
	}()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	o.name = r.name
	if f, err = r.build(ctx, o); err != nil {
		return nil, err
	}
	f.Name, f.Title = r.name, r.title
	return f, nil
}
