package simulate_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
)

// fokkerPlanck returns the mean of h at a time for dz = −h′ dt + √s dB, by finite
// volumes with Scharfetter-Gummel fluxes and implicit steps. The grid is
// geometric in the distance from wall, and has the start as a node.
func fokkerPlanck(h func(float64) float64, wall, start, s, time float64) float64 {
	const below, nodes, growth = 900, 2400, 1.008
	z, gap := make([]float64, nodes), make([]float64, nodes)
	for i := range z {
		z[i] = wall + (start-wall)*math.Pow(growth, float64(i-below))
		gap[i] = h(z[i])
	}
	up, down := make([]float64, nodes), make([]float64, nodes) // Rates of jumps to the neighbours.
	for i := range nodes - 1 {
		rise, conductance := 2*(gap[i+1]-gap[i])/s, s/2/(z[i+1]-z[i])/math.Log(growth)
		up[i] = conductance / (z[i] - wall) * rise / math.Expm1(rise)
		down[i+1] = conductance / (z[i+1] - wall) * -rise / math.Expm1(-rise)
	}
	backward := func(steps int) float64 {
		dt, system := time/float64(steps), mat.NewTridiag(nodes, nil, nil, nil)
		for i := range nodes {
			if system.SetBand(i, i, 1+dt*(up[i]+down[i])); i > 0 {
				system.SetBand(i, i-1, -dt*down[i])
				system.SetBand(i-1, i, -dt*up[i-1])
			}
		}
		u := mat.NewVecDense(nodes, gap)
		for range steps {
			var next mat.VecDense
			if err := system.SolveVecTo(&next, false, u); err != nil {
				panic(err)
			}
			u = &next
		}
		return u.AtVec(below)
	}
	return 2*backward(400) - backward(200)
}

func TestTransientsOfScalarLQR(t *testing.T) {
	o := scalarLQR(t, 0, 1, 1, 1)
	h := func(k float64) float64 { return (k - 1) * (k - 1) / (2 * k) }
	for _, c := range []struct{ start, s, time float64 }{
		{1, 1, 0.01}, {1, 1, 1}, {1, 10, 1}, {1, 10, 10}, {1, 100, 3}, {0.01, 1, 0.1}, {0.01, 10, 2}, {30, 1, 50}, {30, 10, 20}, {3, 0.1, 4},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			e := runDefault(t, simulate.Langevin{Objective: o, Start: []float64{c.start}, Noise: simulate.Noise{Covariance: c.s}}, c.time)
			for _, k := range []int{10, 100} {
				agree(t, fmt.Sprint("mean h at ", e.Times[k]), e.H[k], fokkerPlanck(h, 0, c.start, c.s, e.Times[k]))
			}
		})
	}
}

// linearMoments returns E[z²] and E[v²] for the underdamped dynamics on J = λz²/2
// from rest at z₀, by the exponential of the moment equations.
func linearMoments(lambda, c, s, z0, time float64) (z2, v2 float64) {
	var flow mat.Dense
	flow.Scale(time, mat.NewDense(4, 4, []float64{0, 2, 0, 0, -lambda, -c, 1, 0, 0, -2 * lambda, -2 * c, s, 0, 0, 0, 0}))
	flow.Exp(mat.DenseCopyOf(&flow))
	return flow.At(0, 0)*z0*z0 + flow.At(0, 3), flow.At(2, 0)*z0*z0 + flow.At(2, 3)
}

func TestUnderdampedTransientsAtAnyFriction(t *testing.T) {
	for _, c := range []struct{ lambda, c, s, z0, time float64 }{
		{1, 1, 1, 0, 0.01}, {1, 0.01, 1, 0, 50}, {1, 0.1, 0.01, 3, 20}, {1, 1e3, 1, 0, 500}, {1, 1e4, 1e3, 1, 1e4}, {1e4, 1, 1, 0, 1}, {1e-6, 1e-3, 1e-12, 0, 1e3},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			o := check(objective.NewQuadratic(mat.NewDiagDense(1, []float64{c.lambda})))
			e := runDefault(t, simulate.Langevin{Objective: o, Damping: c.c, Start: []float64{c.z0}, Noise: simulate.Noise{Covariance: c.s}}, c.time)
			for _, k := range []int{10, 100} {
				z2, v2 := linearMoments(c.lambda, c.c, c.s, c.z0, e.Times[k])
				agree(t, "mean h", e.H[k], c.lambda*z2/2)
				agree(t, "mean |v|²", e.V2[k], v2)
			}
		})
	}
}

// With little noise every objective is its quadratic model, whose mean h from the
// optimum is Σ s(1 − exp(−2λt))/4.
func TestStiffAndBadlyScaledProblemsTakeFewSteps(t *testing.T) {
	r := loadLaws(t)
	x := fromRows(r.Logistic[1].X)
	x.Apply(func(_, j int, v float64) float64 { return v * math.Pow(1e4, float64(j)) }, x)
	for name, o := range map[string]objective.Objective{
		"plant":    r.Plants[4].cost(t),
		"logistic": check(objective.NewLogistic(t.Context(), x, r.Logistic[1].Y)),
	} {
		optimum, _ := o.Optimum()
		var eigen mat.EigenSym
		eigen.Factorize(o.Hessian(optimum), false)
		for _, c := range []struct{ s, time float64 }{{1e-5, 1e-3}, {1e-5, 1e7}, {1e-16, 10}} {
			t.Run(fmt.Sprint(name, c), func(t *testing.T) {
				e, want := runDefault(t, simulate.Langevin{Objective: o, Noise: simulate.Noise{Covariance: c.s}}, c.time), 0.0
				for _, lambda := range eigen.Values(nil) {
					want -= c.s * math.Expm1(-2*lambda*c.time) / 4
				}
				if agree(t, "mean h", e.H[100], want); e.Step < c.time/1000 {
					t.Errorf("the step is only %v", e.Step)
				}
			})
		}
	}
}

// In the stationary law E[(z − z*)ᵀ∇J] is n times the temperature, whatever J is.
func TestEquipartitionOnAPlantWithTwoInputs(t *testing.T) {
	o := loadLaws(t).Plants[3].cost(t)
	optimum, _ := o.Optimum()
	for _, c := range []float64{0, 1} {
		const s = 0.3
		e := runDefault(t, simulate.Langevin{Objective: o, Damping: c, Noise: simulate.Noise{Covariance: s}}, 40)
		virial, grad := make([]float64, e.Paths), make([]float64, o.Dim())
		for i := range virial {
			z := e.Final.RawRowView(i)[:o.Dim()]
			if h := o.Gap(z, grad); math.Abs(h-e.FinalH[i]) > 1e-9 {
				t.Fatalf("path %d has h = %v at a state whose h is %v", i, e.FinalH[i], h)
			}
			virial[i] = floats.Dot(z, grad) - floats.Dot(optimum, grad)
		}
		mean, deviation := stat.MeanStdDev(virial, nil)
		agree(t, "the virial", simulate.Estimate{Mean: mean, StdErr: deviation / math.Sqrt(float64(e.Paths))}, float64(o.Dim())*s/2)
	}
}

func TestEntryTimesOfADriftingBrownianMotion(t *testing.T) {
	// From 2, dx = −dt + dB reaches 1 at an inverse Gaussian time with mean 1.
	e := check(simulate.Run(t.Context(), simulate.SDE{
		Drift:     func(f, _ []float64, _ float64) { f[0] = -1 },
		Diffusion: func(g *mat.Dense, _ []float64, _ float64) { g.Set(0, 0, 1) },
		Observe:   func(x []float64) float64 { return x[0] },
		Start:     []float64{2},
	}, simulate.Settings{Time: 40, Paths: 4 * *referencePaths, Level: 1}))
	if agree(t, "the entry time", e.Entry.Time, 1); e.Entry.Entered != e.Paths {
		t.Errorf("%d paths entered", e.Entry.Entered)
	}
}

func TestOrdersWithoutNoise(t *testing.T) {
	o := scalarLQR(t, 0, 1, 1, 1)
	tuning := func(z []float64, h float64) (eta, c float64) { return 1 + h, z[0] }
	for _, c := range []struct {
		system     simulate.Langevin
		integrator simulate.Integrator
		order      float64
	}{
		{simulate.Langevin{}, simulate.EulerMaruyama, 1},
		{simulate.Langevin{}, simulate.Heun, 2},
		{simulate.Langevin{}, simulate.Exponential, 2},
		{simulate.Langevin{Damping: 1}, simulate.EulerMaruyama, 1},
		{simulate.Langevin{Damping: 1}, simulate.BAOAB, 2},
		{simulate.Langevin{Tuning: tuning}, simulate.EulerMaruyama, 1},
		{simulate.Langevin{Tuning: tuning}, simulate.BAOAB, 2},
	} {
		c.system.Objective, c.system.Start = o, []float64{2}
		end := func(step float64) float64 {
			settings := simulate.Settings{Time: 2, Step: step, FixedStep: true, Integrator: c.integrator, Records: 1}
			return check(simulate.Path(t.Context(), c.system, settings)).H[1]
		}
		limit := check(simulate.Path(t.Context(), c.system, simulate.Settings{Time: 2, Records: 1})).H[1]
		if order := math.Log2((end(0.02) - limit) / (end(0.01) - limit)); !(math.Abs(order-c.order) < 0.05) {
			t.Errorf("%s with damping %v has order %.3f, want %v", c.integrator, c.system.Damping, order, c.order)
		}
	}
}
