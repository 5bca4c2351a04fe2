package stability_test

import (
	"context"
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/examples"
	"github.com/optcert/optcert/internal/testkit/nssref"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/stability"
)

var plants = flag.Int("plants", 24, "the number of random plants on which the proved tolerance is tested")

func TestProvedToleranceAgainstQuadrature(t *testing.T) {
	random, closest := rand.New(rand.NewPCG(1, 2)), 0.0
	dynamics := []stability.Dynamics{{}, rate("1+h^3"), {Damping: 0.3}, rate("2*h")}
	for trial := range *plants {
		size := [][2]int{{1, 1}, {2, 1}, {1, 2}}[trial%3]
		o := must(objective.NewPlantLQR(t.Context(), nssref.RandomPlant(random, size[0], size[1], trial%2 == 1)))
		_, minimum := o.Optimum()
		d, target := dynamics[random.IntN(len(dynamics))], minimum*math.Pow(10, 5*random.Float64()-4)
		v := must(stability.Analyze(t.Context(), o, d, stability.Settings{Target: target}))
		s := v.Tolerance.Covariance
		law := must(stability.StationaryLaws(t.Context(), o, d, s))[0]
		bound := must(must(stability.NewLyapunov(o, d)).Bounds(stability.Settings{Covariance: s})).LongRunGap
		if closest = max(closest, law.Mean/target); !(law.Mean <= min(target, bound)) || math.Abs(bound/target-1) > 0.01 {
			t.Errorf("plant %d: at s = %v the mean is %v, with the bound %v and the target %v", trial, s, law.Mean, bound, target)
		}
	}
	if t.Logf("the mean reached %.3f of the target", closest); closest < 0.9 {
		t.Error("the bound is never near the mean")
	}
}

func TestProvedToleranceIsCloseToTheMeasuredOne(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var ratios []float64
	for trial := range *plants {
		o := must(objective.NewPlantLQR(t.Context(), nssref.RandomPlant(random, 3+trial%4, 1+trial%3, trial%8 > 3)))
		got := must(stability.Analyze(t.Context(), o, stability.Dynamics{}, stability.Settings{Measure: true})).Tolerance
		if ratios = append(ratios, got.Measured/got.Covariance); !(got.Covariance > 0 && got.Covariance < got.Measured) {
			t.Errorf("plant %d: %+v", trial, got)
		}
	}
	slices.Sort(ratios)
	near, _ := slices.BinarySearch(ratios, 4)
	if t.Logf("%d of %d are within 4x; the median is %.2f, and the worst %.2f", near, len(ratios), ratios[len(ratios)/2], slices.Max(ratios)); 5*near < 4*len(ratios) {
		t.Error("too few are close")
	}
}

func TestBenchmarkPlantsAreWithinFourTimes(t *testing.T) {
	identity := func(n int) mat.Matrix { return mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)) }
	for name, plant := range map[string]control.Plant{
		"batch reactor": {
			A: nssref.Matrix{{1.38, -0.2077, 6.715, -5.676}, {-0.5814, -4.29, 0, 0.675}, {1.067, 4.273, -6.654, 5.893}, {0.048, 4.273, 1.343, -2.104}}.Dense(),
			F: nssref.Matrix{{0, 0}, {5.679, 0}, {1.136, -3.146}, {1.136, 0}}.Dense(), Q: identity(4), R: identity(2),
		},
		"cart-pole": {
			A: nssref.Matrix{{0, 1, 0, 0}, {0, 0, -0.98, 0}, {0, 0, 0, 1}, {0, 0, 21.56, 0}}.Dense(),
			F: mat.NewVecDense(4, []float64{0, 1, 0, -2}), Q: mat.NewDiagDense(4, []float64{1, 0, 1, 0}), R: identity(1),
		},
		"barely stabilizable": {
			A: mat.NewDiagDense(4, []float64{0.5, -1, -2, 1.5}), F: mat.NewVecDense(4, []float64{1e-3, 1, 1, 1}), Q: identity(4), R: identity(1),
		},
	} {
		o := must(objective.NewPlantLQR(t.Context(), plant))
		got := must(stability.Analyze(t.Context(), o, stability.Dynamics{}, stability.Settings{Measure: true})).Tolerance
		if ratio := got.Measured / got.Covariance; !(1 < ratio && ratio < 4) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

// For a tiny target the true tolerance is the quadratic model's. Poles this close
// take a gain whose rounding changes the closed loop.
func TestNearlyUnstabilizablePlantsGetNoFalseTolerance(t *testing.T) {
	random, refused, plants := rand.New(rand.NewPCG(3, 5)), 0, 120
	for trial := range plants {
		n := 2 + trial%4
		plant, a := nssref.RandomPlant(random, n, 1, trial%8 > 3), mat.NewDense(n, n, nil)
		spacing := math.Pow(10, -(4+4*random.Float64())/float64(n-1))
		for i := range n {
			a.Set(i, i, 1.1+spacing*float64(i))
		}
		plant.A = a
		o, err := objective.NewPlantLQR(t.Context(), plant)
		if err != nil {
			if refused++; !strings.Contains(err.Error(), "nearly unstabilizable") {
				t.Errorf("plant %d: %v", trial, err)
			}
			continue
		}
		_, minimum := o.Optimum()
		got := must(stability.Analyze(t.Context(), o, stability.Dynamics{}, stability.Settings{Target: 1e-10 * minimum})).Tolerance
		if share := got.Covariance / got.Estimate; !(0.9 < share && share < 1) {
			t.Errorf("plant %d: %+v", trial, got)
		}
	}
	if 2*refused > plants {
		t.Errorf("%d of %d plants were refused", refused, plants)
	}
}

func TestToleranceFollowsTheUnitsOfTheCost(t *testing.T) {
	share := func(unit float64) float64 {
		one, weight := mat.NewDense(1, 1, []float64{1}), mat.NewDense(1, 1, []float64{unit})
		o := must(objective.NewLQR(t.Context(), one, one, weight, weight))
		return must(stability.Analyze(t.Context(), o, stability.Dynamics{}, stability.Settings{})).Tolerance.Covariance / unit
	}
	nssref.Near(t, "the tolerance in tiny units", 0.01, share(1e-20), share(1))
}

func TestMeasuredToleranceAgainstQuadrature(t *testing.T) {
	scalar, mass := must(examples.LQR(t.Context(), "scalar")), must(examples.LQR(t.Context(), "double-integrator"))
	for i, c := range []struct {
		o      objective.Objective
		d      stability.Dynamics
		target float64
	}{
		{scalar, rate("1"), 0.01}, {scalar, rate("1+h^3"), 3}, {mass, rate("1"), 3}, {mass, stability.Dynamics{Rate: rate("2").Rate, Damping: 0.5}, 0.1},
		{must(examples.Logistic(t.Context(), 1)), rate("1"), 0.3}, {logCosh(t), rate("1"), 2},
	} {
		settings := stability.Settings{Target: c.target, Measure: true, Seed: 1, Threads: 3}
		got := must(stability.Analyze(t.Context(), c.o, c.d, settings)).Tolerance
		laws := must(stability.StationaryLaws(t.Context(), c.o, c.d, got.Measured-4*got.StdErr, got.Measured+4*got.StdErr))
		if !(laws[0].Mean < c.target && c.target < laws[1].Mean && got.StdErr < 0.03*got.Measured) {
			t.Errorf("case %d: %+v has means from %v to %v, want %v", i, got, laws[0].Mean, laws[1].Mean, c.target)
		}
		if settings.Threads = 1; i == 0 && must(stability.Analyze(t.Context(), c.o, c.d, settings)).Tolerance != got {
			t.Error("the samples depend on the threads")
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := stability.Analyze(ctx, mass, stability.Dynamics{}, stability.Settings{Measure: true, Progress: func(int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

// The units of the states and the inputs differ by up to 10¹², and the oracle is that of a tiny target.
func TestBadlyScaledPlantsGetNoFalseTolerance(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for trial := range 4 * *plants {
		n, m := 2+trial%5, 1+trial%3
		p := nssref.RandomPlant(random, n, m, trial%2 == 1)
		units := func(count int) (to, from *mat.DiagDense) {
			to, from = mat.NewDiagDense(count, nil), mat.NewDiagDense(count, nil)
			for i := range count {
				to.SetDiag(i, math.Ldexp(1, 40*random.IntN(2)))
				from.SetDiag(i, 1/to.At(i, i))
			}
			return to, from
		}
		product := func(factors ...mat.Matrix) *mat.Dense {
			var all mat.Dense
			all.Product(factors...)
			return &all
		}
		x, perX := units(n)
		u, _ := units(m)
		p.A, p.F, p.Q, p.R, p.Sigma0 = product(x, p.A, perX), product(x, p.F, u), product(perX, p.Q, perX), product(u, p.R, u), product(x, p.Sigma0, x)
		o, err := objective.NewPlantLQR(t.Context(), p)
		if err != nil {
			t.Errorf("plant %d: %v", trial, err)
			continue
		}
		_, minimum := o.Optimum()
		got := must(stability.Analyze(t.Context(), o, stability.Dynamics{}, stability.Settings{Target: 1e-10 * minimum})).Tolerance
		if share := got.Covariance / got.Estimate; !(0.9 < share && share < 1) {
			t.Errorf("plant %d: %+v", trial, got)
		}
	}
}
