package notebook

import (
	"context"

	"github.com/optcert/optcert/pkg/figures"
)

// Figures computes figures of the papers by their names in [figures.Catalogue],
// with the quick preset. It shows progress, and the result is [Kept].
func Figures(ctx context.Context, names ...string) ([]*figures.Figure, error) {
	progress := Progress("figures")
	built, err := Kept(figures.BuildMany)(ctx, names, figures.Options{Progress: func(_ string, done, total int) { progress(done, total) }})
	if err == nil {
		progress(1, 1) // Not every figure reports its end.
	}
	return built, err
}
