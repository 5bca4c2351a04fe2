package paper

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/internal/plot/rateplot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
)

// The thresholds that turn paper A's words into tests.
const (
	// tie is the relative difference below which two numbers count as equal.
	tie = 0.01
	// lrTie is that for a best learning rate, which a flat peak fixes only to the root of the gap's tolerance.
	lrTie = 0.05
	// moderateBatch is the paper's example of a reasonably large batch. Smaller ones are small.
	moderateBatch = 100
	// largeMomentum is the least momentum that counts as large.
	largeMomentum = 0.99
)

// along returns a quantity along a sweep's first axis, at index j of the second, with 0 where there is no rate.
func along(g *certify.Grid, j int, q rateplot.Quantity) []float64 {
	values := make([]float64, len(g.Axes[0].Values))
	for i := range values {
		if v, mask := rateplot.ValueAt(q, g.At(i, j)); mask == "" {
			values[i] = v
		}
	}
	return values
}

// lastConverging is the largest learning rate of a sweep over (lr, batch) that has a rate at batch j, or 0.
func lastConverging(g *certify.Grid, j int) (lr float64) {
	for i, gap := range along(g, j, rateplot.Gap) {
		if gap > 0 {
			lr = g.Axes[0].Values[i]
		}
	}
	return lr
}

// between returns the gaps at batch j for the learning rates from lo to hi.
func between(g *certify.Grid, j int, lo, hi float64) (gaps []float64) {
	for i, gap := range along(g, j, rateplot.Gap) {
		if lr := g.Axes[0].Values[i]; lo <= lr && lr <= hi {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// rises reports whether values never fall, and end above where they start.
func rises(values []float64) bool {
	for i := 1; i < len(values); i++ {
		if values[i] < (1-tie)*values[i-1] {
			return false
		}
	}
	return values[len(values)-1] > (1+tie)*values[0]
}

// rateClaims tests Insights 1 and 2 on sweeps over (lr, batch) that end with the
// full batch. Heavy ball is critically damped at the learning rate critical.
func rateClaims(hb, nag *certify.Grid, critical float64) []plot.Claim {
	batches := hb.Axes[1].Values
	full := len(batches) - 1
	var hbEdges, nagEdges, hbBest []float64
	var wider []bool
	for j, batch := range batches {
		hbEdges, nagEdges = append(hbEdges, lastConverging(hb, j)), append(nagEdges, lastConverging(nag, j))
		hbBest = append(hbBest, slices.Max(along(hb, j, rateplot.Gap)))
		if batch < moderateBatch {
			wider = append(wider, nagEdges[j] > hbEdges[j])
		}
	}

	plateau := plot.PaperA.Claim("At full batch, heavy ball's rate stays constant once the learning rate passes critical damping.", plot.Untested,
		"No learning rate of the grid converges past critical damping.")
	if gaps := between(hb, full, critical, hbEdges[full]); len(gaps) > 1 {
		plateau.Verdict = plot.Judge(slices.Min(gaps) >= (1-tie)*slices.Max(gaps))
		plateau.Evidence = fmt.Sprintf("The test is whether the gap varies by less than %v%%. At the %d learning rates from %s to %s it lies between %s and %s.",
			100*tie, len(gaps), chart.Number(critical), plot.Numbers(hbEdges[full]), plot.Numbers(slices.Min(gaps)), plot.Numbers(slices.Max(gaps)))
	}
	claims := []plot.Claim{
		plateau,
		plot.PaperA.Claim("Insight 1. A smaller batch forces a smaller learning rate on heavy ball, and gives it a worse rate.", plot.Judge(rises(hbEdges), rises(hbBest)),
			"The test is whether both rise with the batch size. At b = %s, the largest converging η of the grid is %s, and the best gap is %s.",
			plot.Numbers(batches...), plot.Numbers(hbEdges...), plot.Numbers(hbBest...)),
		plot.PaperA.Claim("Insight 2. At small batch sizes, Nesterov tolerates larger learning rates than heavy ball.", plot.Judge(wider...),
			"The test is whether at each b below %d, Nesterov's largest converging η is the larger. At b = %s it is %s, against heavy ball's %s.",
			moderateBatch, plot.Numbers(batches...), plot.Numbers(nagEdges...), plot.Numbers(hbEdges...)),
	}

	// With less momentum, critical damping lies beyond any rate that Nesterov can take.
	if j := slices.Index(batches, moderateBatch); j >= 0 {
		if gaps := between(nag, j, critical, 1); len(gaps) > 1 {
			claims = append(claims, plot.PaperA.Claim(fmt.Sprintf("Insight 2. At batch size %d, a learning rate past critical damping does not hurt Nesterov's rate.", moderateBatch), plot.Judge(gaps[0] > 0 && slices.Min(gaps) >= (1-tie)*gaps[0]),
				"The test is whether from η = %s to 1, the gap never falls %v%% below its first value. It starts at %s, and its least is %s. Heavy ball's largest converging η of the grid is %s.",
				chart.Number(critical), 100*tie, plot.Numbers(gaps[0]), plot.Numbers(slices.Min(gaps)), plot.Numbers(hbEdges[j])))
		}
	}
	return claims
}

// bestLRClaims tests Figure 3's caption on tuned sweeps over (batch, momentum).
func bestLRClaims(hb, nag *certify.Grid) []plot.Claim {
	var larger, scales []bool
	var growth []string
	for j, beta := range hb.Axes[1].Values {
		if beta < largeMomentum {
			continue
		}
		h, n := along(hb, j, rateplot.BestLR), along(nag, j, rateplot.BestLR)
		for i := range h {
			larger = append(larger, n[i] > (1+tie)*h[i])
		}
		hbGrowth, nagGrowth := h[len(h)-1]/h[0], n[len(n)-1]/n[0]
		scales = append(scales, nagGrowth >= 10*hbGrowth)
		growth = append(growth, fmt.Sprintf("at β = %v, by a factor of %s against %s", beta, chart.Number(nagGrowth), chart.Number(hbGrowth)))
	}
	return []plot.Claim{
		plot.PaperA.Claim("Insight 2. With large momentum, Nesterov's best learning rate is larger than heavy ball's.", plot.Judge(larger...),
			"The test is whether it is larger at every batch size, for β ≥ %v. That holds at %d of %d points.", largeMomentum, plot.Count(larger), len(larger)),
		plot.PaperA.Claim("With large momentum, Nesterov's best learning rate still grows with the batch size, while heavy ball's is held back.", plot.Judge(scales...),
			"The test is whether from the smallest batch to the full one it grows at least ten times as much as heavy ball's. It grows %s.", strings.Join(growth, "; ")),
	}
}

// bestRateClaims tests Insight 1 on tuned sweeps over (batch, momentum).
func bestRateClaims(hb, nag *certify.Grid) []plot.Claim {
	const tinyBatch = 10
	batches := hb.Axes[0].Values
	var slower []bool
	var betas, smallest, shortfall []float64
	for j, beta := range hb.Axes[1].Values {
		if beta == 0 { // The two are then the same method.
			continue
		}
		h, n := along(hb, j, rateplot.Gap), along(nag, j, rateplot.Gap)
		for i, batch := range batches {
			if batch <= tinyBatch {
				slower = append(slower, h[i] < (1-tie)*min(n[i], h[len(h)-1]))
			}
		}
		betas, smallest, shortfall = append(betas, beta), append(smallest, h[0]), append(shortfall, h[len(h)-1]/h[0])
	}
	reversed := slices.Clone(smallest)
	slices.Reverse(reversed)
	return []plot.Claim{
		plot.PaperA.Claim("Insight 1. Heavy ball is inefficient at small batch sizes.", plot.Judge(slower...),
			"The test is whether for every β > 0 and b ≤ %d, its best gap is below Nesterov's and below its own at full batch. That holds at %d of %d points.",
			tinyBatch, plot.Count(slower), len(slower)),
		plot.PaperA.Claim("Insight 1. Larger momentum makes heavy ball's inefficiency at small batch sizes worse.", plot.Judge(rises(reversed), rises(shortfall)),
			"Two tests, at b = %v and β = %s. Does heavy ball's best gap fall? %s: it is %s. Does it fall further behind its own full-batch gap? %s: the factor is %s.",
			batches[0], plot.Numbers(betas...), yesNo(rises(reversed)), plot.Numbers(smallest...), yesNo(rises(shortfall)), plot.Numbers(shortfall...)),
	}
}

func yesNo(ok bool) string {
	if ok {
		return "Yes"
	}
	return "No"
}

// uncertaintyClaim compares tuned sweeps over (δ₁, δ₂) cell by cell.
func uncertaintyClaim(hb, nag *certify.Grid, q rateplot.Quantity) plot.Claim {
	margin := tie
	if q == rateplot.BestLR {
		margin = lrTie
	}
	var ratios []float64
	ahead, behind, level := 0, 0, 0
	for i := range hb.Points {
		h, n := &hb.Points[i], &nag.Points[i]
		if h.Status == certify.Undecided || n.Status == certify.Undecided || !h.Converges() && !n.Converges() {
			continue
		}
		hValue, _ := rateplot.ValueAt(q, h)
		nValue, _ := rateplot.ValueAt(q, n)
		ratio := nValue / hValue
		switch {
		case !h.Converges() || ratio > 1+margin:
			ahead++
		case !n.Converges() || ratio < 1-margin:
			behind++
		default:
			level++
		}
		if !math.IsNaN(ratio) {
			ratios = append(ratios, ratio)
		}
	}
	beta := hb.Points[0].Model.Optimizer.Momentum
	source, what, statement := plot.PaperA, "gap", "Insight 3. Under Jacobian uncertainty, a better rate can be certified for Nesterov than for heavy ball"
	if q == rateplot.BestLR {
		source, what, statement = plot.Project, "learning rate", "Insight 2 carries over to uncertainty, where paper A shows the values without a claim: Nesterov's best learning rate is the larger"
	}
	verdict := plot.Judge(ahead > 0, ahead > 0 && behind == 0)
	if ahead+behind+level == 0 {
		verdict = plot.Untested
	}
	c := source.Claim(fmt.Sprintf("%s (β = %v).", statement, beta), verdict,
		"The test is whether Nesterov's %s is larger in some cells and smaller in none. It is larger in %d, within %v%% in %d, and smaller in %d.", what, ahead, 100*margin, level, behind)
	if slices.Sort(ratios); len(ratios) > 0 {
		c.Evidence += fmt.Sprintf(" Where both have a certificate, the ratio runs from %s to %s, with median %s.",
			chart.Number(ratios[0]), chart.Number(ratios[len(ratios)-1]), chart.Number((ratios[(len(ratios)-1)/2]+ratios[len(ratios)/2])/2))
	}
	return c
}
