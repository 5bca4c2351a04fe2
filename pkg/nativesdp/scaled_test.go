package nativesdp_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/lmi"
	"github.com/optcert/optcert/pkg/sdp"
)

// badlyScaledPlant has three states, the last an integrator, and couplings of one
// digit times 1e-5 to 1e3. With a pole in place of the integrator, A is stable.
func badlyScaledPlant(seed uint64, pole float64) (a, b *mat.Dense) {
	rng := rand.New(rand.NewPCG(seed, 12))
	coupling := func() float64 {
		return float64((1+rng.IntN(9))*(2*rng.IntN(2)-1)*min(1, rng.IntN(3))) * math.Pow10(rng.IntN(9)-5)
	}
	decay := func() float64 { return -float64(1+rng.IntN(9)) * math.Pow10(-rng.IntN(2)) }
	a = mat.NewDense(3, 3, []float64{decay(), 0, 0, coupling(), decay(), 0, coupling(), coupling(), pole})
	return a, mat.NewDense(3, 1, []float64{coupling(), coupling(), coupling()})
}

func solveModel(t *testing.T, m *lmi.Model) *lmi.Solution {
	t.Helper()
	solution, err := m.Solve(t.Context(), lmi.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	return solution
}

// riccatiProgram is max tr P with [A'P + PA + I, PB; B'P, 1] ⪰ 0.
func riccatiProgram(a, b mat.Matrix) *lmi.Model {
	var m lmi.Model
	n, _ := a.Dims()
	p := m.Symmetric(n)
	m.PSD(lmi.Block([][]lmi.Expr{{p.Right(a).PlusT().Add(lmi.Identity(n)), p.Right(b)}, {p.Right(b).T(), lmi.Number(1)}}))
	m.Maximize(p.Trace())
	return &m
}

// lyapunovProgram is min tr P with A'P + PA + I ⪯ 0 and P ⪰ 0.
func lyapunovProgram(a mat.Matrix) *lmi.Model {
	var m lmi.Model
	p := m.Symmetric(3)
	m.NSD(p.Right(a).PlusT().Add(lmi.Identity(3)))
	m.PSD(p)
	m.Minimize(p.Trace())
	return &m
}

// checkBounded requires the optimum, unless it is so large that float64 cannot hold
// the residuals to the tolerance. Even then the program is not infeasible.
func checkBounded(t *testing.T, seed uint64, got *lmi.Solution, want float64) {
	t.Helper()
	switch {
	case got.Status == sdp.Optimal && math.Abs(got.Objective-want) <= 1e-6*(1+want):
	case want > 1e8 && (got.Status == sdp.Inaccurate || got.Status == sdp.Undecided):
	default:
		t.Errorf("seed %d: %v with %g, want %g", seed, got.Status, got.Objective, want)
	}
}

func TestPlantsThatNeedALargerStart(t *testing.T) {
	for want, plant := range map[float64][2][]float64{
		99287.1719: {{-0.4, 0, 0, -900, -3, 0, 0.1, 0, 0}, {0, 0, 0.05}},
		4872535.46: {{-1, 0, 0, 0, -3, 0, -6000, -2e-5, 0}, {-0.0009, 4, 0}},
	} {
		checkBounded(t, 0, solveModel(t, riccatiProgram(mat.NewDense(3, 3, plant[0]), mat.NewDense(3, 1, plant[1]))), want)
	}
}

// The Fᵢ of this plant are nearly dependent in equilibrated units.
func TestPlantThatNeedsThePlainStart(t *testing.T) {
	a := mat.NewDense(5, 5, []float64{
		-0.1, 0, 0, 0, 0,
		0, -0.7000000000000001, 0, 0, 0,
		-0.02, 0, -3, 0, 0,
		0, -90, -8000, -2, 0,
		-1e4, 0.002, 700, -70, 0,
	})
	checkBounded(t, 0, solveModel(t, riccatiProgram(a, mat.NewDense(5, 1, []float64{400, 200, -1e4, 0.007, 0.6}))), 96416.870)
}

func TestBadlyScaledRiccatiPrograms(t *testing.T) {
	identity, one := mat.NewDiagDense(3, []float64{1, 1, 1}), mat.NewDiagDense(1, []float64{1})
	bounded := 0
	for seed := range uint64(1000) {
		a, b := badlyScaledPlant(seed, 0)
		got := solveModel(t, riccatiProgram(a, b))
		// The input reaches the integrator through the left null vector of A.
		second := -a.At(2, 1) / a.At(1, 1)
		first := -(a.At(2, 0) + second*a.At(1, 0)) / a.At(0, 0)
		if first*b.At(0, 0) == 0 && second*b.At(1, 0) == 0 && b.At(2, 0) == 0 {
			if got.Status != sdp.DualInfeasible {
				t.Errorf("seed %d: %v, but nothing steers the integrator", seed, got.Status)
			}
		} else if r, err := control.LQR(t.Context(), a, b, identity, one); err == nil && !r.Marginal {
			checkBounded(t, seed, got, mat.Trace(r.P))
			bounded++
		}
	}
	if bounded < 800 {
		t.Errorf("only %d programs had a reference answer", bounded)
	}
}

func TestBadlyScaledLyapunovPrograms(t *testing.T) {
	for seed := range uint64(300) {
		a, _ := badlyScaledPlant(seed, -0.01)
		p, err := control.Lyapunov(t.Context(), a.T(), mat.NewDiagDense(3, []float64{1, 1, 1}))
		if err != nil {
			t.Fatal(err)
		}
		checkBounded(t, seed, solveModel(t, lyapunovProgram(a)), mat.Trace(p))
		a.Set(2, 2, 1)
		if got := solveModel(t, lyapunovProgram(a)); got.Status != sdp.PrimalInfeasible {
			t.Errorf("seed %d: %v, but A is unstable", seed, got.Status)
		}
	}
}
