package simulate_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
)

func TestResultsDependOnTheSeedAlone(t *testing.T) {
	r := loadLaws(t)
	for i, system := range []simulate.Langevin{
		{Objective: r.Double.cost(t), Noise: simulate.Noise{Covariance: 3}},
		{Objective: r.Double.cost(t), Noise: simulate.Noise{Covariance: 1}, Damping: 1},
		{Objective: check(objective.NewLogistic(t.Context(), fromRows(r.Logistic[1].X), r.Logistic[1].Y)), Noise: simulate.Noise{Covariance: 10}},
	} {
		run := func(seed uint64, threads int) *simulate.Ensemble {
			return check(simulate.Run(t.Context(), system, simulate.Settings{Paths: 301, Seed: seed, Threads: threads, Keep: 1}))
		}
		if one := run(1, 1); !reflect.DeepEqual(one, run(1, 5)) || slices.Equal(one.FinalH, run(2, 1).FinalH) {
			t.Errorf("system %d: results vary with the threads, or not with the seed", i)
		}
	}
}

func TestHalvingKeepsTheNoise(t *testing.T) {
	// The second variable is the Brownian motion itself, which no step can alter.
	system := simulate.SDE{
		Drift:     func(f, x []float64, _ float64) { f[0] = -20 * x[0] * x[0] * x[0] },
		Diffusion: func(g *mat.Dense, _ []float64, _ float64) { g.Set(0, 0, 1); g.Set(1, 0, 1) },
		Sources:   1, Start: []float64{0, 0},
	}
	halved := check(simulate.Path(t.Context(), system, simulate.Settings{Time: 2, Step: 0.1}))
	fixed := check(simulate.Path(t.Context(), system, simulate.Settings{Time: 2, Step: 0.1, FixedStep: true}))
	if len(halved.Times) != 21 || !mat.EqualApprox(halved.States.ColView(1), fixed.States.ColView(1), 1e-12) {
		t.Error("halving changed the Brownian path")
	}
	if mat.EqualApprox(halved.States.ColView(0), fixed.States.ColView(0), 1e-4) {
		t.Error("no step was halved")
	}
}

func TestEulerLosesPathsAndSaysSo(t *testing.T) {
	e := check(simulate.Run(t.Context(), simulate.Langevin{
		Objective: scalarLQR(t, 0, 1, 1, 1), Rate: func(h float64) float64 { return 1 + h*h*h }, Noise: simulate.Noise{Covariance: 1},
	}, simulate.Settings{Time: 200, Step: 0.01, Paths: 200, Integrator: simulate.EulerMaruyama}))
	_, lost := e.Last()
	agree(t, "the share lost", simulate.Estimate{Mean: float64(lost) / 200, StdErr: 0.035}, 0.29)
	if missing := len(e.FinalH) - len(slices.DeleteFunc(slices.Clone(e.FinalH), math.IsNaN)); missing != lost || !slices.IsSorted(e.Lost) || e.Bias != nil {
		t.Errorf("%d paths are missing, with losses %v and bias %v", missing, e.Lost, e.Bias)
	}
}

func TestAnExplosionLosesEveryPath(t *testing.T) {
	// dx = x² dt from 1 is 1/(1 − t).
	e := check(simulate.Run(t.Context(), simulate.SDE{
		Drift: func(f, x []float64, _ float64) { f[0] = x[0] * x[0] }, Start: []float64{1},
	}, simulate.Settings{Time: 2.1, Paths: 3}))
	if h, lost := e.Last(); lost != 3 || !math.IsNaN(h.Mean) || e.Lost[45] != 0 {
		t.Errorf("the mean is %v with losses %v", h, e.Lost)
	}
}

func TestStatisticsMatchTheKeptPaths(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	o := loadLaws(t).Double.cost(t)
	for _, paths := range []int{2, 9, 65, 700} {
		p := random.Float64()
		e := check(simulate.Run(t.Context(), simulate.Langevin{Objective: o, Noise: simulate.Noise{Covariance: 0.1}},
			simulate.Settings{Time: 1, Step: 0.1, Records: 3, Paths: paths, Keep: paths, Quantiles: []float64{p, 0, 1}}))
		for k := range e.Times {
			var h []float64
			for _, path := range e.Kept {
				if h = append(h, path.H[k]); math.Abs(o.Gap(path.States.RawRowView(k), nil)-path.H[k]) > 1e-12 {
					t.Fatal("a kept state does not have its h")
				}
			}
			slices.Sort(h)
			mean, deviation := stat.MeanStdDev(h, nil)
			rank, share := math.Modf(p * float64(paths-1))
			got := []float64{e.H[k].Mean, e.H[k].StdErr, e.Quantile(p)[k], e.Quantile(0)[k], e.Quantile(1)[k]}
			want := []float64{mean, stat.StdErr(deviation, float64(paths)), (1-share)*h[int(rank)] + share*h[int(rank)+1], h[0], h[paths-1]}
			if !floats.EqualApprox(got, want, 1e-12) || e.Times[3] != 1 {
				t.Errorf("%d paths at time %v: got %v, want %v", paths, e.Times[k], got, want)
			}
		}
	}
}

func TestAUsersFunctionStaysInItsDomain(t *testing.T) {
	// For J = z − log z and s = 0.5, the law is Gamma(5, 1/4).
	o := check(objective.NewFunction(t.Context(), objective.Definition{
		Value: func(z []float64) float64 { return z[0] - math.Log(z[0]) }, Start: []float64{2},
	}))
	e := runDefault(t, simulate.Langevin{Objective: o, Noise: simulate.Noise{Covariance: 0.5}}, 15)
	if agree(t, "mean h", e.H[100], 1.25-mathext.Digamma(5)+math.Log(4)-1); e.Lost[100] > 0 {
		t.Error("paths were lost")
	}
}

func TestEulerTakesTheStepAsGiven(t *testing.T) {
	o := check(objective.NewQuadratic(mat.NewDense(1, 1, []float64{1})))
	e := check(simulate.Run(t.Context(), simulate.Langevin{Objective: o, Start: []float64{1}}, simulate.Settings{Step: 1.8, Integrator: simulate.EulerMaruyama, Keep: 2}))
	if want := math.Pow(0.8, 6); math.Abs(e.Final.At(999, 0)-want) > 1e-12 || math.Abs(e.Kept[1].States.At(6, 0)-want) > 1e-12 || len(e.FinalH) != 1000 {
		t.Errorf("%v, at %v; want %v", e, e.Final.At(999, 0), want)
	}
}

func TestAnEmptyEnsembleSaysSo(t *testing.T) {
	for _, e := range []*simulate.Ensemble{nil, {}} {
		if h, _ := e.Last(); !math.IsNaN(h.Mean) || e.Quantile(0.5) != nil || !strings.Contains(e.String(), "No paths") {
			t.Error(e)
		}
	}
}

func TestCancellation(t *testing.T) {
	system := simulate.Langevin{Objective: scalarLQR(t, 0, 1, 1, 1), Noise: simulate.Noise{Covariance: 1}, Damping: 1}
	for _, step := range []float64{0, 0.1} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := simulate.Run(ctx, system, simulate.Settings{Time: 1e7, Step: step, Progress: func(int, int) { cancel() }})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("step %v: got %v", step, err)
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	type (
		system   = simulate.Langevin
		noise    = simulate.Noise
		settings = simulate.Settings
	)
	late := func(t float64) float64 { return 1 - t }
	for i, c := range []struct {
		system   system
		settings settings
		want     string
	}{
		{system{Start: []float64{-1}}, settings{}, "stabilizes"},
		{system{Start: []float64{1, 1}}, settings{}, "has 2 values"},
		{system{Start: []float64{math.NaN()}}, settings{}, "finite"},
		{system{Velocity: []float64{1}}, settings{}, "no velocity"},
		{system{Damping: -1}, settings{}, "damping is -1"},
		{system{Rate: late, Start: []float64{9}}, settings{}, "learning rate is -"},
		{system{Tuning: func([]float64, float64) (eta, c float64) { return 1, -2 }}, settings{}, "damping is -2"},
		{system{Noise: noise{Covariance: -1}}, settings{}, "covariance is -1"},
		{system{Noise: noise{Schedule: late}}, settings{}, "covariance is -"},
		{system{Noise: noise{Schedule: late, Covariance: 1}}, settings{}, "only one"},
		{system{Noise: noise{G: func(*mat.Dense, []float64, []float64) {}}}, settings{}, "which is zero"},
		{system{Noise: noise{Sigma: func(t float64) mat.Matrix { return mat.NewDense(1+int(t), 1, nil) }}}, settings{}, "Sigma is 2×1"},
		{system{}, settings{Time: math.Inf(1)}, "time is +Inf"},
		{system{}, settings{Paths: 10_000_001}, "number of paths"},
		{system{}, settings{Paths: 1e7, Keep: 1e7, Records: 1e6}, "GB of memory"},
		{system{}, settings{Integrator: simulate.Harmonic}, "needs underdamped"},
		{system{}, settings{Step: 1e-300}, "limit"},
		{system{}, settings{Quantiles: []float64{50}}, "from 0 to 1"},
		{system{}, settings{Integrator: "rk4"}, "unknown"},
		{system{}, settings{Integrator: simulate.BAOAB}, "underdamped"},
		{system{}, settings{Integrator: simulate.Metropolis}, "positive covariance"},
		{system{Damping: 1}, settings{Integrator: simulate.Heun}, "overdamped"},
		{system{Damping: 1, Noise: noise{Covariance: 1}}, settings{Time: 1e15}, "shorten the time"},
		{system{Noise: noise{Covariance: 1}}, settings{Time: 1e15}, "shorten the time"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			c.system.Objective = scalarLQR(t, 0, 1, 1, 1)
			if _, err := simulate.Run(t.Context(), c.system, c.settings); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an input error with %q", err, c.want)
			}
		})
	}
	for _, empty := range []simulate.System{nil, system{}, simulate.SDE{}} {
		if _, err := simulate.Run(t.Context(), empty, settings{}); !errors.Is(err, fault.ErrInput) {
			t.Errorf("%T: got %v", empty, err)
		}
	}
}
