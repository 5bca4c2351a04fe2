package sketch

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// kinds of data, as the entry in row i and column j.
func kinds(rng *rand.Rand) map[string]func(i, j int) float64 {
	falling := func(j int, power float64) float64 { return rng.NormFloat64() * math.Pow(float64(j+1), -power) }
	length := 0.0
	return map[string]func(i, j int) float64{
		"flat":       func(_, _ int) float64 { return rng.NormFloat64() },
		"power law":  func(_, j int) float64 { return falling(j, 0.5) },
		"uncentred":  func(_, _ int) float64 { return rng.Float64() },
		"heavy tail": func(_, j int) float64 { return falling(j, 0.5) / math.Sqrt(rng.ExpFloat64()+1e-3) },
		"long rows": func(_, j int) float64 {
			if j == 0 {
				length = math.Exp(0.6 * rng.NormFloat64())
			}
			return length * falling(j, 0.5)
		},
		"cluster": func(i, j int) float64 {
			switch {
			case (i < 150) != (j < 40):
				return 0
			case i < 150:
				return 4 * rng.NormFloat64()
			}
			return rng.NormFloat64()
		},
		"sparse": func(_, j int) float64 {
			if rng.Float64() < 0.02+1/float64(j+2) {
				return rng.ExpFloat64()
			}
			return 0
		},
	}
}

func TestEdgeIsNearTheExactOne(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for name, entry := range kinds(rng) {
		for _, size := range [][2]int{{900, 160}, {180, 500}} {
			*rng = *rand.New(rand.NewPCG(1, 1))
			x := mat.NewDense(size[0], size[1], nil)
			x.Apply(func(i, j int, _ float64) float64 { return entry(i, j) }, x)
			data := minibatch.Dense(x.RawMatrix())
			s, loss := must(New(t.Context(), &data, 1)), must(certify.Data(t.Context(), x))
			for _, p := range []certify.Problem{
				{Optimizer: control.GD(1), Batch: 1}, {Optimizer: control.HeavyBall(1, 0.9), Batch: 32, Sampling: certify.FixedSize},
				{Optimizer: control.Nesterov(1, 0.99), Batch: 16}, {Optimizer: control.GD(1), Batch: 128},
			} {
				p.Loss = loss
				want := must(certify.MaxLR(t.Context(), p, certify.Settings{Tol: 1e-3}))
				got := must(s.MaxLR(t.Context(), must(p.Model()).Case, p.Optimizer, 0))
				if t.Logf("%s %v, %v at batch %d: %.3f of the exact edge", name, size, p.Optimizer, p.Batch, got/want); !(math.Abs(got/want-1) < 0.05) {
					t.Fail()
				}
			}
		}
	}
}

func TestStorageAndThreadsDoNotMatter(t *testing.T) {
	const n, d = 300, 120
	entry := kinds(rand.New(rand.NewPCG(2, 2)))["sparse"]
	x, single, start := mat.NewDense(n, d, nil), minibatch.Matrix{Rows: n, Cols: d, Stride: d}, []int{0}
	var index []int32
	var values []float64
	for i := range n {
		for j := range d {
			v := entry(i, j)
			if single.Single = append(single.Single, float32(v)); v != 0 {
				x.Set(i, j, v)
				index, values = append(index, int32(3*j)), append(values, v)
			}
		}
		start = append(start, len(values))
	}
	p := certify.Problem{Optimizer: control.HeavyBall(1, 0.9), Loss: must(certify.Data(t.Context(), x)), Batch: 8, WeightDecay: 0.01}
	edge := func(x minibatch.Matrix, threads int) float64 {
		return must(must(New(t.Context(), &x, threads)).MaxLR(t.Context(), must(p.Model()).Case, p.Optimizer, 0))
	}
	want := edge(minibatch.Dense(x.RawMatrix()), 1)
	if got := edge(minibatch.Dense(x.RawMatrix()), 3); got != want {
		t.Errorf("three threads give %v, and one %v", got, want)
	}
	for _, other := range []minibatch.Matrix{single, minibatch.Sparse(start, index, values)} {
		if got := edge(other, 2); math.Abs(got/want-1) > 0.005 {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestDataWithoutScaleIsRefused(t *testing.T) {
	for _, v := range []float32{0, 1e-12, 1e30} {
		if _, err := New(t.Context(), &minibatch.Matrix{Rows: 1, Cols: 1, Stride: 1, Single: []float32{v}}, 1); !errors.Is(err, fault.ErrInput) {
			t.Errorf("%v: got %v", v, err)
		}
	}
}
