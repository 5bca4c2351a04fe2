package modal

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/nativesdp"
)

func randomSystem(rng *rand.Rand, k int) control.Realization {
	draw := func(n int, scale float64) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = scale * rng.NormFloat64()
		}
		return values
	}
	return control.Realization{A: draw(k*k, 0.4/math.Sqrt(float64(k))), B: draw(k, 0.2), C: draw(k, 0.5)}
}

// squaredResponse samples |G|² on the circle by solving (zI − Aₕ)x = B in real form.
func squaredResponse(t *testing.T, s control.Realization, h, rho float64, points int) []float64 {
	k := s.Order()
	samples := make([]float64, points)
	for p := range samples {
		z := cmplx.Rect(rho, 2*math.Pi*float64(p)/float64(points))
		lhs := mat.NewDense(2*k, 2*k, nil)
		for i := range k {
			for j := range k {
				x := -s.A[i*k+j] - h*s.B[i]*s.C[j]
				if i == j {
					x += real(z)
				}
				lhs.Set(i, j, x)
				lhs.Set(k+i, k+j, x)
			}
			lhs.Set(i, k+i, -imag(z))
			lhs.Set(k+i, i, imag(z))
		}
		var x mat.VecDense
		if err := x.SolveVec(lhs, mat.NewVecDense(2*k, append(s.B[:k:k], make([]float64, k)...))); err != nil {
			t.Fatal(err)
		}
		c := mat.NewVecDense(k, s.C)
		samples[p] = square(mat.Dot(c, x.SliceVec(0, k))) + square(mat.Dot(c, x.SliceVec(k, 2*k)))
	}
	return samples
}

func TestCircleFormulasMatchQuadrature(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	const h, gap, points = 0.7, 0.05, 2048
	for k := 1; k <= control.MaxOptimizerOrder; k++ {
		system := randomSystem(rng, k)
		r := newRobust(New([]float64{h}, []float64{1}, 0, 1).newLoop(t.Context(), model.Case{Optimizer: system, Batch: 1, Delta1: 1}, model.Options{}))
		c := r.transfer.On(gap, 1)
		energy, stable := c.Energy(dd.Of(h))
		if !stable {
			t.Fatalf("order %d: the seed must give a stable system", k)
		}
		r.moveTo(gap)
		x := 0.8 * r.peak[0]
		var mean, peak, entropy, slope float64
		for _, g := range squaredResponse(t, system, h, 1-gap, points) {
			mean, peak = mean+g/points, max(peak, g)
			entropy, slope = entropy+math.Log1p(-x*g)/points, slope+g/(1-x*g)/points
		}
		psi, dpsi := r.mode(0).load(x)
		for name, ratio := range map[string]float64{
			"energy": energy.Hi / mean, "load": psi / -math.Expm1(entropy), "slope": dpsi / (slope * math.Exp(entropy)),
		} {
			if !(math.Abs(ratio-1) < 1e-9) {
				t.Errorf("order %d: the %s is off by a factor %v", k, name, ratio)
			}
		}
		if ratio := r.peak[0] * peak; !(ratio <= 1+1e-12 && ratio > 0.999) {
			t.Errorf("order %d: the gain limit is off by a factor %v", k, ratio)
		}
	}
}

func TestProposalsOfEveryOrderAreAccepted(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	m := New([]float64{0.5, 0.1}, []float64{2, 3}, 0, 50)
	o := model.Options{Tol: 1e-8, Backend: nativesdp.Backend{}}
	for k := 1; k <= control.MaxOptimizerOrder; k++ {
		for _, delta := range []float64{0, 0.01} {
			c := model.Case{Optimizer: randomSystem(rng, k), Batch: 10, Delta1: delta, Delta2: delta}
			at, err := m.Locate(t.Context(), c, o)
			if err != nil {
				t.Fatal(err)
			}
			claim := certificate.Certificate{Format: certificate.Format, Version: certificate.Version, Gap: at.Gap * (1 - 2e-7), Problem: m.State()}
			claim.Problem.Batch, claim.Problem.Delta1, claim.Problem.Delta2 = 10, delta, delta
			claim.Problem.Optimizer = certificate.Optimizer{B: c.Optimizer.B, C: c.Optimizer.C}
			for i := range k {
				claim.Problem.Optimizer.A = append(claim.Problem.Optimizer.A, c.Optimizer.A[i*k:(i+1)*k])
			}
			if claim.Proof, err = m.Propose(t.Context(), c, at, claim.Gap, o); err == nil {
				err = certificate.Check(t.Context(), &claim)
			}
			if err != nil {
				t.Errorf("order %d, δ = %v, gap %v: %v", k, delta, at.Gap, err)
			}
		}
	}
}

// The ellipsoid method relies on convexity and on its gradients. A search that
// needs neither must find no multipliers for a gap just above the located one.
func TestNoBetterMultipliersExist(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	spread := func(from, to float64) float64 { return from * math.Pow(to/from, rng.Float64()) }
	located := 0
	for range 60 {
		kappa, beta := spread(2, 1e8), 1-spread(1e-3, 1)
		m := New([]float64{1, 1 / math.Sqrt(kappa), 1 / kappa}, []float64{1, 5, 40}, 0, 1000)
		system, _ := control.Lookahead(spread(1e-3, 1)*(1-beta), beta, beta*float64(rng.IntN(2))).Realize()
		c := model.Case{Optimizer: system, Batch: []int{4, 100, 1000}[rng.IntN(3)], Delta1: spread(1e-3, 0.2), Delta2: spread(1e-3, 0.3) / math.Sqrt(kappa)}
		r := newRobust(m.newLoop(t.Context(), c, model.Options{Tol: 1e-9}))
		at, _ := r.locate()
		if at.Gap == 0 || !r.loop.reaches(at.Gap*(1+1e-7)) {
			continue
		}
		located++
		r.moveTo(at.Gap * (1 + 1e-7))
		best, least := r.region.Center, math.Inf(1)
		for range 3000 {
			trial, size := best, spread(1e-9, 1)
			for l := range trial {
				trial[l] += size * rng.NormFloat64()
			}
			cut, _, violated := r.violation(trial, nil)
			if !violated {
				t.Fatalf("%+v: gap %v can be improved, at log λ = %v", c, at.Gap, trial)
			}
			if cut.Depth < least {
				best, least = trial, cut.Depth
			}
		}
	}
	if located < 30 {
		t.Errorf("only %d problems had a rate", located)
	}
}
