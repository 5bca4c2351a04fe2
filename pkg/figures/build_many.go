package figures

import (
	"context"
	"slices"
)

// BuildMany is [Build] for several figures, in the order named. It does only
// once the work that they share, as Figures 6 and 14 do.
func BuildMany(ctx context.Context, names []string, o Options) ([]*Figure, error) {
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
	built := make([]*Figure, len(chosen))
	for n, r := range chosen {
		var err error
		if built[n], err = r.run(ctx, o); err != nil {
			return nil, err
		}
	}
	return built, nil
}
