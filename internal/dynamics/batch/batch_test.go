package batch

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/testkit/nssref"
	"github.com/optcert/optcert/pkg/objective"
)

func randomMatrix(random *rand.Rand, rows, cols int) *mat.Dense {
	a := mat.NewDense(rows, cols, nil)
	a.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, a)
	return a
}

func randomWeight(random *rand.Rand, n int) *mat.Dense {
	var w mat.Dense
	a := randomMatrix(random, n, 2*n)
	w.Mul(a, a.T())
	return &w
}

// compare checks a batch against the objective's own evaluation, at points whose
// distances from the optimum go from 1e-4 to 100. It returns how many were outside.
func compare(t *testing.T, random *rand.Rand, o objective.Objective, count int, tolerance float64) (outside int) {
	t.Helper()
	n, width := o.Dim(), kernel.Width(count)
	optimum, _ := o.Optimum()
	z, grad, h := make([]float64, n*width), make([]float64, n*width), make([]float64, width)
	for i := range z {
		z[i] = optimum[i/width] + random.NormFloat64()*math.Pow(10, float64(i%width%7-4))
	}
	evaluate := Compile(o)(kernel.New(1))
	evaluate(Rows(z, width), count, grad, nil)
	evaluate(Rows(z, width), count, nil, h)
	point, got, want := make([]float64, n), make([]float64, n), make([]float64, n)
	for j := range count {
		Column(point, z, width, j)
		Column(got, grad, width, j)
		gap := o.Gap(point, want)
		if math.IsInf(gap, 1) {
			if outside++; !math.IsNaN(h[j]-h[j]) || !math.IsNaN(got[0]) {
				t.Errorf("outside the domain, h = %v and the gradient is %v", h[j], got)
			}
		} else if !(math.Abs(h[j]-gap) <= tolerance*gap+1e-14 && floats.Distance(got, want, 2) <= tolerance*floats.Norm(want, 2)) {
			t.Errorf("h = %v with gradient %v, want %v with %v", h[j], got, gap, want)
		}
	}
	return outside
}

func randomLQR(t testing.TB, random *rand.Rand, n, m int, discrete bool) *objective.LQR {
	o, err := objective.NewPlantLQR(t.Context(), nssref.RandomPlant(random, n, m, discrete))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestLQRMatchesSchurSolves(t *testing.T) {
	random, outside := rand.New(rand.NewPCG(1, 1)), 0
	for _, size := range [][2]int{{1, 1}, {2, 1}, {2, 3}, {3, 1}, {4, 2}, {7, 3}, {maxLaneStates, 4}, {maxLaneStates + 1, 4}, {16, 8}, {21, 25}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			for _, discrete := range []bool{false, true} {
				o := randomLQR(t, random, size[0], size[1], discrete)
				outside += compare(t, random, o, 1+random.IntN(MaxWidth), 1e-6)
			}
		})
	}
	if outside == 0 {
		t.Error("no gain was unstable")
	}
}

func randomLogistic(t testing.TB, random *rand.Rand, samples, n int) *objective.Logistic {
	y := make([]float64, samples)
	for i := range y {
		y[i] = float64(i % 2)
	}
	o, err := objective.NewLogistic(t.Context(), randomMatrix(random, samples, n), y)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestLogisticAndQuadraticMatchTheirObjectives(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, size := range [][2]int{{12, 1}, {chunk, 2}, {chunk + 1, 3}, {569, 30}} {
		compare(t, random, randomLogistic(t, random, size[0], size[1]), 1+random.IntN(MaxWidth), 1e-9)
		o, err := objective.NewQuadratic(randomWeight(random, size[1]))
		if err != nil {
			t.Fatal(err)
		}
		compare(t, random, o, MaxWidth, 1e-12)
	}
}

func TestLogisticGapKeepsItsDigitsNearTheOptimum(t *testing.T) {
	o := randomLogistic(t, rand.New(rand.NewPCG(3, 3)), 40, 1)
	optimum, _ := o.Optimum()
	z, h := make([]float64, kernel.Unit), make([]float64, kernel.Unit)
	for j := range z {
		z[j] = optimum[0] + math.Pow(10, -float64(j+3))
	}
	Compile(o)(kernel.New(1))(Rows(z, kernel.Unit), kernel.Unit, nil, h)
	for j, gap := range h {
		offset := z[j] - optimum[0]
		if want := o.Hessian(optimum).At(0, 0) * offset * offset / 2; math.Abs(gap/want-1) > 1e-3 {
			t.Errorf("h = %v, want %v", gap, want)
		}
	}
}

func TestCopiesOfLargeDataAreRefused(t *testing.T) {
	const samples, features = 150_000, 20
	r, x, y := rand.New(rand.NewPCG(1, 2)), mat.NewDense(samples, features, nil), make([]float64, samples)
	x.Apply(func(int, int, float64) float64 { return r.NormFloat64() }, x)
	for i := range y {
		y[i] = float64(i % 2)
	}
	o, err := objective.NewLogistic(t.Context(), x, y)
	if err != nil || Afford(o) != nil {
		t.Fatal(err, Afford(o))
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(60 << 20))
	if err := Afford(o); !errors.Is(err, fault.ErrSize) {
		t.Errorf("three copies of 24 MB, in 60 MB: got %v", err)
	}
}
