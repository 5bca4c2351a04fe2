package rows

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/control"
)

func TestRelaxedGapIsAboveTheTrueOneAndMeetsItAtACut(t *testing.T) {
	rng := rand.New(rand.NewPCG(21, 21))
	m := mustNew(t, randomData(rng, 2400, 52, 100, 1), 2)
	relaxed := model.Options{Tol: 1e-7, Relax: true}
	for trial := range 8 {
		c := model.Case{Optimizer: realize(t, control.Lookahead(1, 0.95*rng.Float64(), rng.Float64())), Batch: 2 + trial, Sampling: []sampling.Kind{"", sampling.Fixed}[trial%2]}
		c = c.Scaled(maxLR(t, m, c) * (0.9 + 0.2*rng.Float64()))
		exact := locate(t, m, c, 1e-7)
		before, _ := m.Locate(t.Context(), c, relaxed)
		relaxed.Cuts = append(relaxed.Cuts, exact.Cut)
		after, _ := m.Locate(t.Context(), c, relaxed)
		if before.Gap < exact.Gap-1e-6*math.Abs(exact.Gap) || math.Abs(after.Gap/exact.Gap-1) > 1e-4 || trial == 0 && before.Gap < exact.Gap+1e-4*math.Abs(exact.Gap) {
			t.Errorf("trial %d: the gap is %v, and the relaxed one %v before its cut and %v after", trial, exact.Gap, before.Gap, after.Gap)
		}
	}
}

func TestAFloorHidesOnlySmallerGaps(t *testing.T) {
	for seed := range uint64(8) {
		_, m, c := setCase(t, seed, 3)
		for _, c := range []model.Case{c, c.Nominal()} {
			gap := locate(t, m, c, 1e-7).Gap
			for share, want := range map[float64]float64{0.1: gap, 0.99: gap, 1.01: 0} {
				if at, err := m.Locate(t.Context(), c, model.Options{Tol: 1e-7, Floor: share * gap}); err != nil || math.Abs(at.Gap-want) > 1e-4*gap {
					t.Errorf("seed %d: with a floor at %v of the gap %v, it is %v (%v)", seed, share, gap, at.Gap, err)
				}
			}
		}
	}
}

func TestRelaxedRiskIsBelowTheTrueOneAndMeetsItAtACut(t *testing.T) {
	m := mustNew(t, randomData(rand.New(rand.NewPCG(22, 22)), 2400, 52, 100, 1), 2)
	for _, kind := range []sampling.Kind{"", sampling.Fixed} {
		c := model.Case{Optimizer: realize(t, control.Nesterov(1, 0.9)), Batch: 4, Sampling: kind}
		c = c.Scaled(0.8 * maxLR(t, m, c))
		risk, err := m.Risk(t.Context(), c, model.Options{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		_, cut := m.RiskBelow(t.Context(), c, 2*risk, model.Options{})
		for name, o := range map[string]model.Options{"exact": {}, "loose": {Relax: true}, "tight": {Relax: true, Cuts: []any{cut}}} {
			above, _ := m.RiskBelow(t.Context(), c, risk*(1+1e-11), o)
			if below, _ := m.RiskBelow(t.Context(), c, risk*(1-1e-11), o); !above || below != (name == "loose") {
				t.Errorf("%s, %s: under a cap just above the risk: %v; just below it: %v", kind, name, above, below)
			}
		}
	}
}
