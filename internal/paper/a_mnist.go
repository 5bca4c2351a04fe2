package paper

import (
	"context"
	"fmt"
	"strings"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/internal/plot/rateplot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/mnist"
	"github.com/optcert/optcert/pkg/train"
)

func linearFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	return mnistFigure(ctx, o, mnist.Options{First: pick(o, 2000, 10000), Side: pick(o, 14, mnist.Side)}, train.Grid{
		Batches: []int{4, 8, 16, 32, 64, 128, 256},
		LRs:     []float64{3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3},
	}, linearClaims)
}

func networkFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	hidden := pick(o, []int{128, 128}, []int{1000, 1000})
	return mnistFigure(ctx, o, mnist.Options{First: pick(o, 2000, mnist.Images), Side: pick(o, 14, mnist.Side)}, train.Grid{
		Models:  []train.Model{{Hidden: hidden, Parameterization: train.SP}, {Hidden: hidden, Parameterization: train.MuP}},
		Batches: []int{4, 8, 16, 32, 64, 128},
		LRs:     pick(o, []float64{5e-4, 1e-3, 2e-3, 5e-3, 1e-2, 2e-2, 5e-2, 0.1, 0.2}, []float64{3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1}),
	}, networkClaims)
}

// mnistFigure trains with heavy ball and Nesterov. A grid without models has the linear one, whose edge is predicted.
func mnistFigure(ctx context.Context, o Options, size mnist.Options, g train.Grid, claims func([]*rateplot.LossMap) []plot.Claim) (*plot.Figure, error) {
	size.Dir, g.Optimizers = o.MNIST, rateplot.MomentumPair(0.999)
	set, err := mnist.Load(ctx, size)
	if err != nil {
		return nil, err
	}
	data, err := train.NewData(set.X, set.Y)
	if err != nil {
		return nil, err
	}
	var loss *certify.Loss
	if g.Models == nil {
		// The ten outputs have the same Hessian and the same batches, so one decides for all.
		if loss, err = certify.Data(ctx, set.X); err != nil {
			return nil, err
		}
	}
	cache, _ := train.DefaultCache() // Without one, the figure is the same, but cannot resume.
	table, err := train.Sweep(ctx, data, g, train.SweepSettings{Settings: train.Settings{Progress: o.Progress}, Cache: cache})
	if err != nil {
		return nil, err
	}
	maps, err := rateplot.LossMaps(ctx, table, loss, certify.Settings{Tol: 1e-3})
	if err != nil {
		return nil, err
	}
	f := rateplot.DrawLossMaps(maps)
	images := fmt.Sprintf("the first %d training images of MNIST", size.First)
	if size.First == mnist.Images {
		images = fmt.Sprintf("all %d training images of MNIST", size.First)
	}
	widths := []string{fmt.Sprint(size.Side * size.Side)}
	for _, w := range maps[0].Model.Hidden {
		widths = append(widths, fmt.Sprint(w))
	}
	model := fmt.Sprintf("%s-%d model on %s, at %d×%[4]d pixels", strings.Join(widths, "-"), mnist.Classes, images, size.Side)
	f.Picture.Footnote = fmt.Sprintf("%s.\n%d batch sizes × %d learning rates, %s.", model, len(g.Batches), len(g.LRs), f.Picture.Footnote)
	f.Caption = fmt.Sprintf("A %s divided by 255, with one-hot targets. %s The paper gives no grid, step count or sampling, so those are chosen here. %s", model, f.Caption, mnist.Credit)
	if g.Models != nil {
		f.Picture.Footnote += "\nA loss near 0.45 is that of a constant answer: such a run is bounded, but has learned nothing."
	}
	if f.Claims = claims(maps); loss == nil {
		return f, nil
	}
	claim, err := edgeClaim(ctx, o, loss, maps)
	f.Claims = append(f.Claims, claim)
	return f, err
}

// reach returns, for each batch size, the largest learning rate up to which all
// runs pass, or 0, and the number of those runs in all. The rates of a batch size must increase.
func reach(m *rateplot.LossMap, passes func(train.Cell) bool) (lrs []float64, cells int) {
	for _, batch := range m.Batches {
		lr := 0.0
		for _, c := range m.Cells {
			if float64(c.Config.Batch) != batch {
				continue
			}
			if !passes(c) {
				break
			}
			lr, cells = c.Config.Optimizer.LR, cells+1
		}
		lrs = append(lrs, lr)
	}
	return lrs, cells
}

func listed(values []float64) string {
	texts := make([]string, len(values))
	for i, v := range values {
		if texts[i] = chart.Number(v); v == 0 {
			texts[i] = "none"
		}
	}
	return strings.Join(texts, ", ")
}

// leadClaim tests that Nesterov reaches as far as heavy ball at every batch size, and farther at most.
func leadClaim(hb, nag *rateplot.LossMap, bounded func(train.Cell) bool) plot.Claim {
	behind, _ := reach(hb, bounded)
	ahead, _ := reach(nag, bounded)
	wins, losses := 0, 0
	for i := range ahead {
		if ahead[i] > behind[i] {
			wins++
		} else if ahead[i] < behind[i] {
			losses++
		}
	}
	verdict := plot.NotSupported
	if wins > losses {
		verdict = plot.Judge(true, losses == 0, 2*wins >= len(ahead))
	}
	return plot.PaperA.Claim("Compared to heavy ball, Nesterov is stable at smaller batch sizes and larger learning rates.", verdict,
		"The test is whether the largest learning rate up to which every run ends below the cap is never smaller for Nesterov, and larger at half of the batch sizes or more. At batch sizes %s it is %s for heavy ball, and %s for Nesterov.",
		listed(hb.Batches), listed(behind), listed(ahead))
}

func linearClaims(maps []*rateplot.LossMap) []plot.Claim {
	limit := rateplot.LossCap(maps)
	bounded := func(c train.Cell) bool { return c.Loss < limit }
	var below, above []bool
	for _, m := range maps {
		for _, c := range m.Cells {
			if lr := c.Config.Optimizer.LR; lr < m.Edge(c) {
				below = append(below, bounded(c))
			} else if lr > 2*m.Edge(c) {
				above = append(above, c.Loss > c.InitialLoss)
			}
		}
	}
	return []plot.Claim{
		leadClaim(maps[0], maps[1], bounded),
		plot.Project.Claim("Runs below the edge predicted from the data are stable.", plot.Judge(below...),
			"The test is whether each ends below the cap. %d of %d do.", plot.Count(below), len(below)),
		plot.Project.Claim("Runs well above the predicted edge diverge.", plot.Judge(above...),
			"The test is whether each run at more than twice the edge ends above its starting loss. %d of %d do. Nearer the edge, growth is too slow to show in so few steps.", plot.Count(above), len(above)),
	}
}

// networkClaims takes heavy ball and Nesterov in SP, and then both in μP. Chance alone
// moves a network's edge by a step of the grid, so the claims are untested, and their
// evidence says only what the one seed showed.
func networkClaims(maps []*rateplot.LossMap) (claims []plot.Claim) {
	// Too large a rate often kills the ReLUs instead of blowing up. The loss then
	// settles near 0.45, that of the best constant answer, far below the cap.
	const learned = 0.25
	var cells [4]int
	var limits [4]string
	for i, m := range maps {
		lrs, n := reach(m, func(c train.Cell) bool { return c.Loss < learned })
		cells[i], limits[i] = n, listed(lrs)
	}
	add := func(statement, seen string, args ...any) {
		claims = append(claims, plot.PaperA.Claim(statement, plot.Untested,
			"One seed on so coarse a grid cannot decide this. In that seed, "+seen, args...))
	}
	for i, form := range []string{"SP", "μP"} {
		add("In "+form+", Nesterov tolerates smaller batch sizes and larger learning rates than heavy ball.",
			"at batch sizes %s, every run ends below a loss of %v up to the learning rates %s for heavy ball, and %s for Nesterov.",
			listed(maps[0].Batches), learned, limits[2*i], limits[2*i+1])
	}
	add("Both optimizers need smaller learning rates to remain stable in μP than in SP.",
		"heavy ball learns in %d cells in SP and %d in μP, and Nesterov in %d and %d. The paper states no base width for μP, which sets the scale of its learning rate; here it is 1.",
		cells[0], cells[2], cells[1], cells[3])
	add("Nesterov's advantage is more pronounced in μP than in SP.",
		"the number of cells in which it learns, less heavy ball's, is %d in SP and %d in μP.", cells[1]-cells[0], cells[3]-cells[2])
	return claims
}
