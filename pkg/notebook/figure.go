package notebook

import (
	"context"

	"github.com/optcert/optcert/internal/paper"
	"github.com/optcert/optcert/pkg/figures"
)

// Figures computes figures of the papers by their names in [figures.Catalogue],
// with the quick preset. It shows progress, and the result is [Kept].
func Figures(ctx context.Context, names ...string) ([]*figures.Figure, error) {
	progress := Progress("figures")
	built, err := Kept(paper.Build)(ctx, names, figures.Options{Progress: progress})
	if err == nil {
		progress(1, 1) // Not every figure reports its end.
	}
	return built, err
}
