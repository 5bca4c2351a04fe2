package paper

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/internal/plot/rateplot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/train"
)

func TestPaperFiguresPlotOnlyCertifiedRates(t *testing.T) {
	for _, name := range []string{"fig02", "fig04"} {
		f := must(Build(t.Context(), []string{name}, Options{}))[0]
		status := slices.Index(f.Table.Columns, "status")
		for i, gap := range must(f.Table.Numbers("gap")) {
			if got := f.Table.Rows[i][status].Text; gap > 0 != (got == "certified") || got == "undecided" {
				t.Errorf("%s: row %d has the gap %v and is %s", name, i, gap, got)
			}
		}
		if len(f.Claims) == 0 || f.Claims[0].Verdict != plot.Supported {
			t.Errorf("%s: the claims are %v", name, f.Claims)
		}
	}
}

// Each claim that sets Nesterov above heavy ball must fail when the two change places.
func TestVerdictsFollowTheNumbers(t *testing.T) {
	s := paperStudy(Options{}, 0.99)
	s.Settings.Method, s.LRs = certify.MethodEstimate, certify.LogAxis(certify.LR, 1e-3, 6, 30).Values
	s.Batches, s.CurveBatches, s.Momenta = []int{1, 10, 100, 2000}, []int{1, 10, 100, 2000}, []float64{0.9, 0.99}
	s.Delta1s, s.Delta2s = []float64{0.01, 0.1}, []float64{1e-3, 0.5}
	_, curves, err := rateplot.Curves(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	tuned, maps := must(rateplot.TuneByBatch(t.Context(), s)), must(rateplot.TuneByUncertainty(t.Context(), s))
	for hb, want := range []plot.Verdict{plot.Supported, plot.NotSupported} {
		nag := 1 - hb
		rate := rateClaims(curves[hb], curves[nag], 0.0252)
		for _, claim := range slices.Concat([]plot.Claim{rate[0], rate[2], rate[3]}, bestLRClaims(tuned[hb], tuned[nag]), []plot.Claim{
			bestRateClaims(tuned[hb], tuned[nag])[0], uncertaintyClaim(maps[hb], maps[nag], rateplot.Gap), uncertaintyClaim(maps[hb], maps[nag], rateplot.BestLR),
		}) {
			if claim.Verdict != want {
				t.Errorf("want %s: %+v", want, claim)
			}
		}
	}
}

// staircase has runs at learning rates 1 to 9, which are stable up to a limit for each batch size.
func staircase(edge float64, limits ...float64) *rateplot.LossMap {
	m := &rateplot.LossMap{}
	for i, limit := range limits {
		m.Batches, m.Edges = append(m.Batches, float64(i+1)), append(m.Edges, edge)
		for lr := 1.0; lr < 10; lr++ {
			c := train.Cell{Config: train.Config{Batch: i + 1, Optimizer: control.GD(lr)}, Outcome: train.Outcome{InitialLoss: 0.5, Loss: 0.1}}
			if lr > limit {
				c.Loss = math.Inf(1)
			}
			m.Cells = append(m.Cells, c)
		}
	}
	return m
}

func TestTrainingClaimsFollowTheCells(t *testing.T) {
	low, high := staircase(2.5, 2, 2, 2), staircase(2.5, 4, 4, 4)
	for i, c := range []struct {
		claims []plot.Claim
		want   []plot.Verdict
	}{
		{linearClaims([]*rateplot.LossMap{low, high}), []plot.Verdict{plot.Supported, plot.Supported, plot.Supported}},
		{linearClaims([]*rateplot.LossMap{high, staircase(2.5, 1, 1, 1)}), []plot.Verdict{plot.NotSupported, plot.Partly, plot.Supported}},
		{linearClaims([]*rateplot.LossMap{low, staircase(1, 9, 9, 1)}), []plot.Verdict{plot.Partly, plot.Supported, plot.Partly}},
	} {
		for j, claim := range c.claims {
			if claim.Verdict != c.want[j] {
				t.Errorf("case %d: %q is %s, want %s", i, claim.Statement, claim.Verdict, c.want[j])
			}
		}
	}
}

func TestMissingMNISTLosesNoOtherFigure(t *testing.T) {
	report, err := WriteReport(t.Context(), t.TempDir(), ReportOptions{Options: Options{MNIST: t.TempDir()}, Names: []string{"5", "7", "9"}})
	if !errors.Is(err, fault.ErrInput) || report.Outcomes[0].Figure != nil || report.Outcomes[1].Figure != nil || len(report.Outcomes[2].Files) == 0 {
		t.Errorf("got %+v and %v", report, err)
	}
}

func TestOneSeedDecidesNothingAboutTheNetwork(t *testing.T) {
	dead := staircase(0, 9, 9, 9)
	for i := range dead.Cells {
		dead.Cells[i].InitialLoss, dead.Cells[i].Loss = 2, 0.45 // μP starts high, so a fall is not yet learning.
	}
	claims := networkClaims([]*rateplot.LossMap{staircase(0, 4, 4, 4), staircase(0, 5, 5, 5), dead, staircase(0, 2, 2, 2)})
	if plot.Tally(claims) != "4 untested" || !strings.Contains(claims[2].Evidence, "12 cells in SP and 0 in μP, and Nesterov in 15 and 6") {
		t.Errorf("got %v", claims)
	}
}
