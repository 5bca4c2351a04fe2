package stability_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/examples"
	"github.com/optcert/optcert/internal/testkit/nssref"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/stability"
)

// flattening is log(1 + z²)/2, whose gradient fades: it is PD-PL and no more.
func flattening(t *testing.T) *objective.Function {
	return must(objective.NewFunction(t.Context(), objective.Definition{
		Value:    func(z []float64) float64 { return math.Log1p(z[0]*z[0]) / 2 },
		Gradient: func(g, z []float64) { g[0] = z[0] / (1 + z[0]*z[0]) },
		Hessian:  func(h *mat.SymDense, z []float64) { q := 1 + z[0]*z[0]; h.SetSym(0, 0, (2-q)/(q*q)) },
		Start:    []float64{0},
		Shape: objective.Shape{
			PL:        comparison.PositiveDefinite(func(h float64) float64 { return math.Exp(-h) * math.Sqrt(-math.Expm1(-2*h)) }),
			Curvature: comparison.Constant(1),
		},
	}))
}

type system struct {
	name string
	o    objective.Objective
	d    stability.Dynamics
	want stability.Class
}

func systems(t *testing.T) []system {
	quadratic := must(objective.NewQuadratic(nssref.Load(t).OU.H.Dense()))
	logistic, flat := must(examples.Logistic(t.Context(), 1)), flattening(t)
	scalar, mass := must(examples.LQR(t.Context(), "scalar")), must(examples.LQR(t.Context(), "double-integrator"))
	damped, tuned := stability.Dynamics{Rate: comparison.Constant(2), Damping: 1.5}, stability.Dynamics{Tuned: true}
	return []system{
		{"quadratic", quadratic, rate("0.5"), stability.NSS},
		{"quadratic, damped", quadratic, damped, stability.NSS},
		{"quadratic, tuned", quadratic, tuned, stability.NSS},
		{"quadratic, fading rate", quadratic, rate("1/(1+h)^2"), stability.INSS},
		{"multiplicative", sphere(4), multiplicative(4), stability.ScNSS},
		{"logistic", logistic, rate("1"), stability.ScNSS},
		{"logistic, rising rate", logistic, rate("1+h+1/(1+h)"), stability.NSS},
		{"logistic, damped", logistic, damped, stability.ScNSS},
		{"flat", flat, rate("1"), stability.INSS},
		{"flat, damped", flat, stability.Dynamics{Damping: 1}, stability.INSS},
		{"flat, tuned", flat, tuned, stability.INSS},
		{"LQR", scalar, rate("1"), stability.NoCertificate},
		{"LQR, slow rate", scalar, rate("1+h^2.9"), stability.NoCertificate},
		{"LQR, fading rate", scalar, rate("1/(1+h)"), stability.NoCertificate},
		{"LQR, damped", scalar, damped, stability.NoCertificate},
		{"LQR, cubic", scalar, rate("1+h^3"), stability.ScNSS},
		{"LQR, bare cubic", mass, rate("h^3"), stability.ScNSS},
		{"LQR, quartic", mass, rate("1+h^4"), stability.NSS},
		{"LQR, tuned", mass, tuned, stability.ScNSS},
	}
}

// randomState draws a point of the domain, a velocity if there is one, and the
// largest noise matrix that the covariance s allows there.
func (c system) randomState(random *rand.Rand, decades, s float64) (z, v []float64, noise mat.Matrix) {
	optimum, _ := c.o.Optimum()
	draw := func(around []float64) []float64 {
		scale, x := math.Pow(10, decades*(2*random.Float64()-1)), slices.Clone(around)
		for i := range x {
			x[i] += scale * random.NormFloat64()
		}
		return x
	}
	for z = draw(optimum); c.o.Gap(z, nil) > math.Pow(10, 3*decades); {
		z = draw(optimum)
	}
	n := len(z)
	if c.d.Underdamped() {
		v = draw(make([]float64, n))
	}
	if c.d.NoiseGain != nil {
		s *= c.d.NoiseGain.At(c.o.Gap(z, nil)) / float64(n)
	}
	return z, v, mat.NewDiagDense(n, slices.Repeat([]float64{math.Sqrt(s)}, n))
}

func TestInequalitiesHoldEverywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 3))
	for _, c := range systems(t) {
		l := must(stability.NewLyapunov(c.o, c.d))
		if l.Class() != c.want || (l.Obstacle != "") != (c.want == stability.NoCertificate) {
			t.Errorf("%s: class %s with the obstacle %q, want %s", c.name, l.Class(), l.Obstacle, c.want)
		}
		for _, share := range []float64{0, 1e-3, 0.9} {
			s := share
			if l.Limit > 0 {
				s *= l.Limit
			}
			gamma := l.Supply(s)
			if math.IsInf(gamma, 1) != (c.want == stability.NoCertificate) {
				t.Errorf("%s: gamma(%v) = %v", c.name, s, gamma)
			}
			for range 200 {
				z, v, noise := c.randomState(random, 3, s)
				value, generator := must(l.Value(z, v)), must(l.Generator(z, v, noise))
				if bound := gamma - l.Alpha.At(value); generator > bound+1e-9*math.Abs(bound) {
					t.Fatalf("%s, s = %v: LV = %v exceeds %v at z = %v, v = %v", c.name, s, generator, bound, z, v)
				}
				if h := c.o.Gap(z, nil); c.want != stability.NoCertificate && h > l.GapAt(value) {
					t.Fatalf("%s: h = %v at V = %v", c.name, h, value)
				}
			}
		}
	}
}

func TestClosedFormGeneratorsMatchTheDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, c := range systems(t) {
		l, n := must(stability.NewLyapunov(c.o, c.d)), c.o.Dim()
		for range 5 {
			z, v, noise := c.randomState(random, 0.2, 0.3)
			force := make([]float64, n)
			h := c.o.Gap(z, force)
			eta, damping := 1.0, c.d.Damping
			if c.d.Rate != nil {
				eta = c.d.Rate.At(h)
			}
			if c.d.Tuned {
				eta, damping = must(stability.Tune(c.o)).At(h, objective.HessianNorm(c.o, z))
			}
			floats.Scale(-eta, force)
			value, full := func(x []float64) float64 { return must(l.Value(x, nil)) }, mat.DenseCopyOf(noise)
			if v != nil {
				floats.AddScaled(force, -damping, v)
				value, full = func(x []float64) float64 { return must(l.Value(x[:n], x[n:])) }, &mat.Dense{}
				full.Stack(mat.NewDense(n, n, nil), noise)
			}
			want := must(stability.Generator(value, slices.Concat(z, v), slices.Concat(v, force), full))
			nssref.Near(t, c.name, 1e-4, must(l.Generator(z, v, noise)), want)
		}
	}
}

// For the multiplicative system γ(s) is ns/2 exactly. For the scalar plant it is
// a maximum that a fine grid finds.
func TestGammaIsTight(t *testing.T) {
	l := must(stability.NewLyapunov(sphere(4), multiplicative(4)))
	nssref.Near(t, "multiplicative", 2e-3, l.Supply(0.2), 0.4)
	l = must(stability.NewLyapunov(must(examples.LQR(t.Context(), "scalar")), rate("1+h^4")))
	for _, s := range []float64{1e-6, 1e-3, 1} {
		want := 0.0
		for h := 1e-9; h < 1e3; h *= 1.001 {
			j, mu := 1+h, h/(2*h+0.5)
			want = max(want, s*(j+12*j*j*j)-(1+h*h*h*h)*mu*mu/2)
		}
		if got := l.Supply(s); got < want || got > 1.005*want {
			t.Errorf("gamma(%v) = %v, want a little above %v", s, got, want)
		}
	}
}

// Eq. 65 fails at this state, where the corrected α does not.
func TestEquation65IsFalse(t *testing.T) {
	l := must(stability.NewLyapunov(flattening(t), stability.Dynamics{Damping: 1}))
	z, v := []float64{3}, []float64{0}
	generator, r := must(l.Generator(z, v, mat.NewDense(1, 1, nil))), must(l.Value(z, v))/l.Weights[2]
	mu1 := func(h float64) float64 { return min(math.Exp(-2*h)*-math.Expm1(-2*h), 2*h) }
	mu2 := math.Inf(1)
	for i := range 1001 {
		mu2 = min(mu2, mu1(r*float64(i)/1000)+mu1(r-r*float64(i)/1000))
	}
	nssref.Close(t, "LV and eq. 65's bound", 2e-3, []float64{generator, -l.Weights[0] * mu2}, []float64{-0.0225, -0.0333})
	if generator > -l.Alpha.At(r*l.Weights[2]) {
		t.Error("the corrected bound fails too")
	}
}
