package rateplot

import (
	"context"
	"slices"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/result"
)

// ModelsPlot maps the gap of Theorem 3, the gap proved for the Jacobian set, and the
// gap of the set's slowest witness over δ₁ and δ₂. The problem must not be the paper's model.
func ModelsPlot(ctx context.Context, p certify.Problem, s certify.Settings, delta1s, delta2s []float64) (*plot.Figure, error) {
	var grids []*certify.Grid
	for _, p.FirstOrder = range []bool{true, false} {
		g, err := certify.Sweep(ctx, p, s, certify.Axis{Parameter: certify.Delta1, Values: delta1s}, certify.Axis{Parameter: certify.Delta2, Values: delta2s})
		if err != nil {
			return nil, err
		}
		grids = append(grids, g)
	}
	theorem, set := grids[0], grids[1]
	f := sweepFigure("jacobian-set", "Theorem 3, the proof for the Jacobian set, and its witness",
		"(a) is Theorem 3 as printed, which claims nothing about the set. The set's true worst-case gap lies between (b) and (c).", grids[1:])
	f.Table.Columns = append(f.Table.Columns, string(Ceiling), "first_order_status", "first_order_gap")
	var above, tooFast []bool
	for i, point := range set.Points {
		first := theorem.Points[i]
		f.Table.Rows[i] = append(f.Table.Rows[i], result.Cell{Number: point.Ceiling}, result.Cell{Text: string(first.Status)}, result.Cell{Number: first.Gap})
		if above = append(above, point.Converges() && !first.Converges()); first.Converges() {
			tooFast = append(tooFast, first.Gap > point.Ceiling)
		}
	}
	addMaps(f, grids, Gap)
	addCeilingMap(f, set)
	f.Picture.Columns, f.Picture.Title = 3, sweepTitle(set)
	for i, title := range []string{"Theorem 3, first order", "proved for the set", "slowest real Jacobian"} {
		f.Picture.Panels[i].Title = plot.Letter(i, title)
	}
	f.Claims = []plot.Claim{
		boundsClaim(set),
		plot.Project.Claim("The inequality for the set proves rates where Theorem 3 has none.", plot.Judge(slices.Contains(above, true)),
			"It does at %d of the %d points.", plot.Count(above), len(above)),
		plot.Project.Claim("Theorem 3, which drops terms of second order, can promise more than a real Jacobian allows.", plot.Judge(slices.Contains(tooFast, true)),
			"Of its %d rates, %d are faster than the slowest run found in the set.", len(tooFast), plot.Count(tooFast)),
	}
	return f, nil
}
