package control_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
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

// The cost is checked against a sum or an integral along the motion, and its
// derivatives against central differences.
func TestPolicyCostOfAnyPlant(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 7))
	for trial := range 24 {
		n, m := 1+trial%4, 1+trial%3
		plant := nssref.RandomPlant(random, n, m, trial >= 12)
		cost, err := plant.PolicyCost(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		k := mat.DenseCopyOf(cost.Optimum().K)
		k.Apply(func(_, _ int, x float64) float64 { return x * (1 + 0.002*random.NormFloat64()) }, k)
		p, gradient, hessian := policyAt(t, cost, k)
		nssref.Near(t, "J", 1e-6, p.Cost, costAlongTheMotion(plant, k))
		step := 1e-7 * mat.Norm(k, 2)
		for entry := range n * m {
			moved := func(by float64) (float64, []float64) {
				near := mat.DenseCopyOf(k)
				near.RawMatrix().Data[entry] += by
				p, gradient, _ := policyAt(t, cost, near)
				return p.Gap, nssref.Flat(gradient)
			}
			above, slopes := moved(step)
			below, others := moved(-step)
			if got, want := nssref.Flat(gradient)[entry], (above-below)/(2*step); math.Abs(got-want) > 1e-6*mat.Norm(gradient, 2) {
				t.Errorf("plant %d: the slope is %v, want %v", trial, got, want)
			}
			floats.Scale(0.5/step, floats.SubTo(slopes, slopes, others))
			nssref.Close(t, "Hessian", 1e-5, mat.Row(nil, entry, hessian), slopes)
		}
	}
}

// costAlongTheMotion sums the running cost, by Simpson's rule over short steps if
// time is continuous. Each round doubles the steps that are summed.
func costAlongTheMotion(p control.Plant, k *mat.Dense) float64 {
	var step, weight, later mat.Dense
	step.Mul(p.F, k)
	step.Sub(p.A, &step)
	weight.Product(k.T(), p.R, k)
	weight.Add(&weight, p.Q)
	if !p.Discrete {
		const dt = 1e-3
		var half, middle mat.Dense
		step.Scale(dt/2, &step)
		half.Exp(&step)
		step.Mul(&half, &half)
		middle.Product(half.T(), &weight, &half)
		later.Product(step.T(), &weight, &step)
		weight.Apply(func(i, j int, w float64) float64 { return dt * (w + 4*middle.At(i, j) + later.At(i, j)) / 6 }, &weight)
	}
	for range 30 {
		later.Product(step.T(), &weight, &step)
		weight.Add(&weight, &later)
		step.Mul(&step, &step)
	}
	later.Mul(&weight, p.Sigma0)
	return mat.Trace(&later)
}

func TestPlantsAndGainsAreRefusedWithTheCause(t *testing.T) {
	scalar := func(x float64) *mat.Dense { return mat.NewDense(1, 1, []float64{x}) }
	plant := control.Plant{A: scalar(2), F: scalar(1), Q: scalar(1), R: scalar(1), Sigma0: (*mat.Dense)(nil), Discrete: true}
	cost, err := plant.PolicyCost(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_, unstable := cost.At(t.Context(), scalar(4))
	_, outside := cost.Bounds(t.Context())
	_, empty := (*control.PolicyCost)(nil).At(t.Context(), scalar(4))
	_, none := new(control.Policy).Hessian(t.Context())
	plant.Sigma0 = scalar(0)
	_, singular := plant.PolicyCost(t.Context())
	for cause, err := range map[string]error{"modulus 2": unstable, "continuous time": outside, "cost has no plant": empty, "policy has no plant": none, "Sigma0": singular} {
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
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
