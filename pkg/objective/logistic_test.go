package objective_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/examples"
	"github.com/optcert/optcert/internal/testkit/nssref"
	"github.com/optcert/optcert/pkg/objective"
)

func TestLogisticMatchesReference(t *testing.T) {
	const tol = 1e-9
	for _, want := range nssref.Load(t).Logistic {
		l, err := objective.NewLogistic(t.Context(), want.X.Dense(), want.Y)
		if err != nil {
			t.Fatal(err)
		}
		optimum, minimum := l.Optimum()
		lambda, rho := l.PLConstants()
		mu := l.Shape().PL
		nssref.Close(t, "optimum", tol, optimum, want.Optimum)
		nssref.Close(t, "Hessian", tol, nssref.Flat(l.Hessian(optimum)), want.Hessian.Flat())
		nssref.Near(t, "J*", tol, minimum, want.Minimum)
		nssref.Near(t, "L", tol, l.Lipschitz(), want.L)
		nssref.Near(t, "lambda", tol, lambda, want.Lambda)
		nssref.Near(t, "rho", tol, rho, want.Rho)
		nssref.Near(t, "sup mu", tol, mu.Sup(), want.MuSup)
		for i, h := range want.H {
			nssref.Near(t, "mu", tol, mu.At(h), want.Mu[i])
			nssref.Near(t, "inverse of mu", tol, mu.Inverse(mu.At(h)), h)
			if want.Mu6 != nil && mu.At(h) > want.Mu6[i] {
				t.Errorf("mu(%v) = %v exceeds mu6 = %v", h, mu.At(h), want.Mu6[i])
			}
		}
		for _, p := range want.Points {
			grad := make([]float64, l.Dim())
			nssref.Near(t, "J", tol, l.Gap(p.Theta, grad)+minimum, p.J)
			nssref.Close(t, "gradient", tol, grad, p.Gradient)
			nssref.Near(t, "Hessian norm", 1e-6, objective.HessianNorm(l, p.Theta), p.HessianNorm)
		}
	}
}

func TestSeparationMatchesReference(t *testing.T) {
	causes := map[string]string{"complete": "divides them completely", "quasi": "quasi-complete", "rank_deficient": "column 2 is a multiple of column 1"}
	for _, c := range nssref.Load(t).Separation {
		_, err := objective.NewLogistic(t.Context(), c.X.Dense(), c.Y)
		if cause, refused := causes[c.Verdict]; refused {
			wantRefusal(t, err, cause)
		} else if err != nil {
			t.Errorf("%s: %v", c.Verdict, err)
		}
	}
}

// separableInThePlane decides Assumption 5.2 exactly for integer points of rank
// 2: a separating direction, if there is one, can be turned until it meets a point.
func separableInThePlane(z [][2]float64) bool {
	for _, p := range z {
		for _, sign := range []float64{1, -1} {
			if p != [2]float64{} && !slices.ContainsFunc(z, func(q [2]float64) bool { return sign*(p[0]*q[1]-p[1]*q[0]) < 0 }) {
				return true
			}
		}
	}
	return false
}

func TestSeparationAgreesWithExactGeometry(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(7, 8)), map[error]int{}
	for range 3000 {
		n := 3 + random.IntN(6)
		x, y, z := mat.NewDense(n, 2, nil), make([]float64, n), make([][2]float64, n)
		units := [2]float64{math.Pow(10, 6*random.NormFloat64()), math.Pow(10, 6*random.NormFloat64())}
		want := objective.ErrRankDeficient
		for i := range n {
			y[i] = float64(i % 2)
			for j := range 2 {
				z[i][j] = float64(random.IntN(7) - 3)
				x.Set(i, j, (2*y[i]-1)*z[i][j]*units[j])
			}
			if slices.ContainsFunc(z, func(q [2]float64) bool { return z[i][0]*q[1] != z[i][1]*q[0] }) {
				want = nil
			}
		}
		if want == nil && separableInThePlane(z) {
			want = objective.ErrSeparable
		}
		if _, err := objective.NewLogistic(t.Context(), x, y); !errors.Is(err, want) {
			t.Fatalf("points %v in units %v: got %v, want %v", z, units, err, want)
		}
		seen[want]++
	}
	if len(seen) != 3 {
		t.Errorf("the cases met were %v", seen)
	}
}

func TestAwkwardColumnsOfRealData(t *testing.T) {
	x, y, err := examples.BreastCancer(t.Context(), 10)
	if err != nil {
		t.Fatal(err)
	}
	benign, malignant := slices.Index(y, 0), slices.Index(y, 1)
	indicator := func(ok bool) float64 { return map[bool]float64{true: 1}[ok] }
	for name, c := range map[string]struct {
		column func(i int) float64
		want   error
	}{
		"timestamps":        {func(i int) float64 { return 1.7e9 + float64(i*7%50) }, nil},
		"tiny units":        {func(i int) float64 { return 1e-30 * float64(i%7) }, nil},
		"a sentinel value":  {func(i int) float64 { return float64(i%7) + 999999999*indicator(i == 3) }, nil},
		"a rare mixed flag": {func(i int) float64 { return indicator(i == benign || i == malignant) }, nil},
		"a rounded sum":     {func(i int) float64 { return float64(float32(x.At(i, 0) + x.At(i, 1))) }, nil},
		"a rare pure flag":  {func(i int) float64 { return indicator(i == benign) }, objective.ErrSeparable},
		"its complement":    {func(i int) float64 { return indicator(i != benign) }, objective.ErrSeparable},
		"a one-sided score": {func(i int) float64 { return y[i] * float64(i%5) }, objective.ErrSeparable},
		"the label":         {func(i int) float64 { return y[i] }, objective.ErrSeparable},
		"a constant":        {func(int) float64 { return 0.1 }, objective.ErrRankDeficient},
		"zeros":             {func(int) float64 { return 0 }, objective.ErrRankDeficient},
		"a sum":             {func(i int) float64 { return x.At(i, 0)/3 + x.At(i, 9) }, objective.ErrRankDeficient},
		"another unit":      {func(i int) float64 { return x.At(i, 1)*1.8 + 32 }, objective.ErrRankDeficient},
	} {
		column := mat.NewVecDense(len(y), nil)
		for i := range y {
			column.SetVec(i, c.column(i))
		}
		var wider mat.Dense
		wider.Augment(x, column)
		if _, err := objective.NewLogistic(t.Context(), objective.WithIntercept(&wider), y); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestLogisticShapeHolds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 9))
	for _, features := range []int{1, 2, 10, 20} {
		l, err := examples.Logistic(t.Context(), features)
		if err != nil {
			t.Fatal(err)
		}
		optimum, _ := l.Optimum()
		shape, z, grad := l.Shape(), make([]float64, l.Dim()), make([]float64, l.Dim())
		for range 300 {
			scale := math.Pow(10, 6*random.Float64()-3)
			for j := range z {
				z[j] = optimum[j] + scale*random.NormFloat64()
			}
			h := l.Gap(z, grad)
			if floats.Norm(grad, 2) < shape.PL.At(h) || floats.Distance(z, optimum, 2) > shape.Radius.At(h) || objective.HessianNorm(l, z) > l.Lipschitz() {
				t.Fatalf("%d features: a bound fails at %v", features, z)
			}
		}
	}
}

func TestLogisticRefusals(t *testing.T) {
	x := mat.NewDense(3, 1, []float64{1, 2, 3})
	for cause, y := range map[string][]float64{"two classes 0 and 1": {0, 1, 2}, "every label is 1": {1, 1, 1}, "2 labels for 3 samples": {0, 1}} {
		_, err := objective.NewLogistic(t.Context(), x, y)
		wantRefusal(t, err, cause)
	}
	_, err := objective.NewLogistic(t.Context(), mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 7}), []float64{0, 1})
	wantRefusal(t, err, "2 samples cannot determine 3")
}
