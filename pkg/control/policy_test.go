package control_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/testkit/nssref"
	"github.com/optcert/optcert/pkg/control"
)

// policyAt returns the cost at k with both derivatives.
func policyAt(t *testing.T, cost *control.PolicyCost, k mat.Matrix) (*control.Policy, *mat.Dense, *mat.SymDense) {
	t.Helper()
	p, err := cost.At(t.Context(), k)
	if err != nil {
		t.Fatal(err)
	}
	gradient, err1 := p.Gradient(t.Context())
	hessian, err2 := p.Hessian(t.Context())
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	return p, gradient, hessian
}

func TestPolicyCostMatchesReference(t *testing.T) {
	for _, want := range nssref.Load(t).LQR {
		t.Run(want.Name, func(t *testing.T) {
			cost, err := control.NewPolicyCost(t.Context(), want.A.Dense(), want.F.Dense(), want.Q.Dense(), want.R.Dense())
			if err != nil {
				t.Fatal(err)
			}
			b, err := cost.Bounds(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			tol := want.Tolerance("")
			best, _, _ := policyAt(t, cost, cost.Optimum().K)
			nssref.Close(t, "K*", tol, nssref.Flat(cost.Optimum().K), want.K.Flat())
			nssref.Close(t, "P*", tol, nssref.Flat(cost.Optimum().P), want.P.Flat())
			nssref.Close(t, "Y*", tol, nssref.Flat(best.Y), want.Y.Flat())
			got := []float64{b.Minimum, b.A1, b.A2, b.B1, b.B2, b.L3(0), b.Curvature[0], b.Curvature[1], b.Curvature[2]}
			for i, w := range append([]float64{want.Minimum, want.A1, want.A2, want.B1, want.B2, want.L3AtOptimum}, want.L3...) {
				nssref.Near(t, fmt.Sprint("constant ", i), tol, got[i], w)
			}
			for _, point := range want.Points {
				tol := want.Tolerance(point.Label)
				p, gradient, hessian := policyAt(t, cost, point.K.Dense())
				abscissa := math.Inf(-1)
				for _, pole := range p.Poles {
					abscissa = max(abscissa, real(pole))
				}
				nssref.Near(t, "abscissa", tol, abscissa, point.Abscissa)
				nssref.Near(t, "J", tol, p.Cost, point.J)
				nssref.Near(t, "h", tol, p.Gap, point.H)
				nssref.Near(t, "mu5", tol, b.Mu5(p.Gap), point.Mu5)
				nssref.Near(t, "L3", tol, b.L3(p.Gap), point.L3)
				nssref.Close(t, "gradient", tol, nssref.Flat(gradient), point.Gradient.Flat())
				nssref.Close(t, "Hessian", tol, nssref.Flat(hessian), point.Hessian.Flat())
			}
			if _, err := cost.At(t.Context(), want.Unstable.Dense()); !errors.Is(err, control.ErrNotStabilizing) || !errors.Is(err, fault.ErrInput) {
				t.Errorf("a gain that does not stabilize gave %v", err)
			}
		})
	}
}

func TestPolicyBoundsHoldOnRandomPlants(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 5))
	normal := func(rows, cols int, scale float64) *mat.Dense {
		m := mat.NewDense(rows, cols, nil)
		m.Apply(func(int, int, float64) float64 { return scale * random.NormFloat64() }, m)
		return m
	}
	size := func() float64 { return math.Exp(1.5 * random.NormFloat64()) }
	weight := func(n int) *mat.SymDense {
		var w mat.SymDense
		w.SymOuterK(size(), normal(n, n+3, 1))
		return &w
	}
	tried := 0
	for range 150 {
		n, m := 1+random.IntN(4), 1+random.IntN(3)
		cost, err := control.NewPolicyCost(t.Context(), normal(n, n, size()), normal(n, m, size()), weight(n), weight(m))
		if err != nil {
			t.Fatal(err)
		}
		b, err := cost.Bounds(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for range 20 {
			delta := normal(m, n, size()*size())
			var k mat.Dense
			k.Add(cost.Optimum().K, delta)
			if _, err := cost.At(t.Context(), &k); errors.Is(err, control.ErrNotStabilizing) {
				continue
			}
			tried++
			p, gradient, hessian := policyAt(t, cost, &k)
			var svd mat.SVD
			svd.Factorize(hessian, mat.SVDNone)
			const slack = 1 + 1e-8
			if h := p.Gap; mat.Norm(gradient, 2)*slack < b.Mu5(h) || svd.Values(nil)[0] > slack*b.L3(h) || mat.Norm(delta, 2) > slack*(b.A1*h+b.Reach*math.Sqrt(h)) {
				t.Errorf("a bound fails at h = %v for %+v", h, b)
			}
		}
	}
	if tried < 1000 {
		t.Errorf("only %d gains were stabilizing", tried)
	}
}

func TestPolicyGapKeepsItsDigits(t *testing.T) {
	one := mat.NewDense(1, 1, []float64{1})
	cost, err := control.NewPolicyCost(t.Context(), mat.NewDense(1, 1, nil), one, one, one)
	if err != nil {
		t.Fatal(err)
	}
	const offset = 0x1p-30 // J − J* is then below the rounding of J.
	p, _, _ := policyAt(t, cost, mat.NewDense(1, 1, []float64{1 + offset}))
	nssref.Near(t, "h", 1e-6, p.Gap, offset*offset/2)
}

func TestPolicyBoundsNeedADefiniteWeight(t *testing.T) {
	cost, err := control.NewPolicyCost(t.Context(), mat.NewDense(2, 2, []float64{0, 1, 0, 0}), mat.NewDense(2, 1, []float64{0, 1}),
		mat.NewDiagDense(2, []float64{1, 0}), mat.NewDiagDense(1, []float64{1}))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := cost.Bounds(t.Context()); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "Q is singular") {
		t.Errorf("got %v", err)
	}
}

func ExamplePolicyCost() {
	ctx := context.Background()
	scalar := func(x float64) *mat.Dense { return mat.NewDense(1, 1, []float64{x}) }
	cost, _ := control.NewPolicyCost(ctx, scalar(0), scalar(1), scalar(1), scalar(1))
	policy, _ := cost.At(ctx, scalar(2))
	gradient, _ := policy.Gradient(ctx)
	bounds, _ := cost.Bounds(ctx)
	fmt.Printf("J = %.3f, gradient %.3f ≥ %.3f\n", policy.Cost, gradient.At(0, 0), bounds.Mu5(policy.Gap))
	// Output: J = 1.250, gradient 0.375 ≥ 0.250
}
