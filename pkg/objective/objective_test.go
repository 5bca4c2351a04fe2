package objective_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/examples"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/testkit/nssref"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/objective"
)

func wantRefusal(t *testing.T, err error, cause string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want bad input that mentions %q", err, cause)
	}
}

func TestLQRMatchesReference(t *testing.T) {
	for _, want := range nssref.Load(t).LQR {
		o, err := objective.NewLQR(t.Context(), want.A.Dense(), want.F.Dense(), want.Q.Dense(), want.R.Dense())
		if err != nil {
			t.Fatal(err)
		}
		optimum, minimum := o.Optimum()
		nssref.Near(t, "J*", want.Tolerance(""), minimum, want.Minimum)
		nssref.Near(t, "Hessian norm at K*", want.Tolerance(""), objective.HessianNorm(o, optimum), want.HessianNorm)
		for _, p := range want.Points {
			tol, grad := want.Tolerance(p.Label), make([]float64, o.Dim())
			nssref.Near(t, "h", tol, o.Gap(p.K.Flat(), grad), p.H)
			nssref.Close(t, "gradient", tol, grad, p.Gradient.Flat())
			nssref.Near(t, "Hessian norm", tol, objective.HessianNorm(o, p.K.Flat()), p.HessianNorm)
			nssref.Near(t, "mu5", tol, o.Shape().PL.At(p.H), p.Mu5)
			nssref.Near(t, "L3", tol, o.Shape().Curvature.At(p.H), p.L3)
		}
		outside := want.Unstable.Flat()
		if _, err := o.Point(t.Context(), want.Unstable.Dense()); !errors.Is(err, control.ErrNotStabilizing) || !math.IsInf(o.Gap(outside, nil), 1) || o.Hessian(outside) != nil {
			t.Errorf("%s: a gain that does not stabilize is in the domain: %v", want.Name, err)
		}
	}
}

func TestQuadratic(t *testing.T) {
	q, err := objective.NewQuadratic(mat.NewDense(2, 2, []float64{2, 1, 1, 2}))
	if err != nil {
		t.Fatal(err)
	}
	grad := make([]float64, 2)
	h := q.Gap([]float64{1, -1}, grad) // The flattest direction, where μ and R are exact.
	shape := q.Shape()
	nssref.Close(t, "h, gradient, μ, R, L", 1e-14, []float64{h, grad[0], grad[1], shape.PL.At(h), shape.Radius.At(h), shape.Curvature.At(h)},
		[]float64{1, 1, -1, math.Sqrt2, math.Sqrt2, 3})
	for cause, h := range map[string]mat.Matrix{
		"missing":           nil,
		"square":            mat.NewDense(1, 2, nil),
		"symmetric":         mat.NewDense(2, 2, []float64{2, 1, 0, 2}),
		"positive definite": mat.NewDense(2, 2, []float64{1, 1, 1, 1}),
		"finite":            mat.NewDense(1, 1, []float64{math.NaN()}),
	} {
		_, err := objective.NewQuadratic(h)
		wantRefusal(t, err, cause)
	}
}

func TestFunctionFindsItsMinimum(t *testing.T) {
	for name, c := range map[string]struct {
		value          func([]float64) float64
		start, optimum []float64
		hessian        []float64
	}{
		"Rosenbrock": {
			func(z []float64) float64 { a, b := z[1]-z[0]*z[0], 1-z[0]; return 100*a*a + b*b },
			[]float64{-1.2, 1}, []float64{1, 1}, []float64{802, -400, -400, 200},
		},
		"barrier": {func(z []float64) float64 { return z[0] - 2*math.Log(z[0]) }, []float64{40}, []float64{2}, []float64{0.5}},
		"at rest": {func(z []float64) float64 { return math.Cosh(z[0] - 3) }, []float64{3}, []float64{3}, []float64{1}},
		"offset":  {func(z []float64) float64 { return 1e4 + math.Cosh(z[0]-3) }, []float64{0}, []float64{3}, []float64{1}},
	} {
		f, err := objective.NewFunction(t.Context(), objective.Definition{Value: c.value, Start: c.start})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		optimum, _ := f.Optimum()
		nssref.Close(t, name, 1e-5, optimum, c.optimum)
		nssref.Close(t, name+" Hessian", 1e-3, nssref.Flat(f.Hessian(optimum)), c.hessian)
	}
}

func TestFunctionRefusals(t *testing.T) {
	bowl := func(z []float64) float64 { return z[0] * z[0] }
	for _, c := range []struct {
		cause string
		d     objective.Definition
	}{
		{"Value and Start", objective.Definition{Value: bowl}},
		{"inside its domain", objective.Definition{Value: func(z []float64) float64 { return math.Log(z[0]) }, Start: []float64{-1}}},
		{"differences of Value", objective.Definition{Value: bowl, Gradient: func(g, z []float64) { g[0] = z[0] }, Start: []float64{0}}},
		{"no minimum", objective.Definition{Value: func(z []float64) float64 { return z[0] }, Start: []float64{0}}},
		{"no minimum", objective.Definition{Value: func(z []float64) float64 { return math.Cos(z[0]) }, Start: []float64{0}}},
		{"no term may fall", objective.Definition{Value: bowl, Start: []float64{0}, Shape: objective.Shape{Curvature: comparison.Powers{{Coefficient: 1, Shift: 1, Power: -1}}}}},
		{"concave", objective.Definition{Value: bowl, Start: []float64{0}, Shape: objective.Shape{Radius: comparison.OnePlusPower(2)}}},
	} {
		_, err := objective.NewFunction(t.Context(), c.d)
		wantRefusal(t, err, c.cause)
	}
}

func TestUsersShapeIsNeverProved(t *testing.T) {
	f, err := objective.NewFunction(t.Context(), objective.Definition{
		Value: func(z []float64) float64 { return z[0] * z[0] }, Start: []float64{1}, Shape: objective.Shape{Proved: true},
	})
	if err != nil || f.Shape().Proved {
		t.Errorf("the shape counts as proved, or %v", err)
	}
}

func ExampleNewLogistic() {
	ctx := context.Background()
	x, y, _ := examples.BreastCancer(ctx, 10)
	loss, _ := objective.NewLogistic(ctx, objective.WithIntercept(x), y)
	_, minimum := loss.Optimum()
	fmt.Printf("J* = %.6f\n", minimum)

	x, y, _ = examples.BreastCancer(ctx, 30)
	_, err := objective.NewLogistic(ctx, objective.WithIntercept(x), y)
	fmt.Println("separable:", errors.Is(err, objective.ErrSeparable))
	// Output:
	// J* = 0.128410
	// separable: true
}
