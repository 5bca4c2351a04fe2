package minibatch

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/control"
)

// stored returns one matrix in double precision, in single precision and in compressed rows.
func stored(rng *rand.Rand, rows, cols int) (double, single, sparse Matrix) {
	x, start := dense.New(rows, cols), []int{0}
	var index []int32
	var values []float64
	for i := range rows {
		for j := range cols {
			if rng.IntN(5) == 0 || i%cols == j {
				dense.Row(x, i)[j] = float64(float32(rng.NormFloat64()))
				index, values = append(index, int32(7*j)), append(values, dense.Row(x, i)[j])
			}
		}
		start = append(start, len(values))
	}
	return Dense(x), Matrix{Rows: rows, Cols: cols, Stride: cols, Single: convert(make([]float32, len(x.Data)), x.Data)}, Sparse(start, index, values)
}

func TestEveryStorageGivesTheSameRun(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	double, single, sparse := stored(rng, 150, 20)
	threeStates := control.Realization{A: []float64{1, 0.5, 0.2, 0, 0.5, 0.1, 0, -0.3, 0.4}, B: []float64{-1, -2, 0.5}, C: []float64{1, 0.3, -0.2}}.Optimizer()
	for _, o := range []control.Optimizer{control.GD(1), control.HeavyBall(1, 0.9), control.Nesterov(1, 0.3), control.QHM(1, 0.99, 0.7), threeStates} {
		for _, task := range []Task{
			{Batch: 1, Start: slices.Repeat([]float64{1}, 20)},
			{Batch: 70, Sampling: sampling.Shuffled, WeightDecay: 0.1, Y: dense.Of(150, 3, slices.Clone(double.Double[:450]))},
			{Batch: 8, Sampling: sampling.Fixed, LabelNoise: 0.5, Y: dense.Of(150, 1, slices.Clone(double.Double[:150]))},
		} {
			runs := Runs{Records: []int{0, 1, 7, 400}}
			for _, o.LR = range []float64{1e-4, 1e-3, 1e-2} {
				peak, momentum := o.LR, o.Momentum
				runs.Lanes = append(runs.Lanes, Lane{Optimizer: o}, Lane{Optimizer: o, At: func(step int) (_, _ float64) { return peak * float64(400-step) / 400, momentum }})
			}
			measure := func(x Matrix) (losses, logs []float64) {
				task.X, task.Outputs = x, 1
				curves := runs.NewCurves()
				if err := task.Measure(t.Context(), runs, curves, 2); err != nil {
					t.Fatal(err)
				}
				for _, c := range curves {
					losses = append(losses, c.Loss...)
				}
				path, _ := task.NewPath(kernel.New(1), runs.Lanes, 0)
				for step := 0; step < 50 && task.Start != nil; step++ {
					if path.Step(); step%16 == 0 {
						logs = append(logs, path.Rescale()...)
					}
				}
				return losses, logs
			}
			want, wantLogs := measure(double)
			for tol, x := range map[float64]Matrix{1e-4: single, 1e-8: sparse} {
				got, logs := measure(x)
				if !floats.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a/b-1) < tol }) || !floats.EqualApprox(logs, wantLogs, tol) {
					t.Errorf("%v at batch %d, within %v: got %v and %v, want %v and %v", o, task.Batch, tol, got, logs, want, wantLogs)
				}
			}
		}
	}
}

func TestDropLastSkipsTheShortBatch(t *testing.T) {
	s, _ := NewSampler(sampling.Shuffled, 7, 3, 1, 0)
	s.DropLast = true
	for range 20 {
		first, _ := s.Next()
		epoch := slices.Clone(first)
		second, weight := s.Next()
		if epoch = append(epoch, second...); len(slices.Compact(slices.Sorted(slices.Values(epoch)))) != 6 || weight != 1.0/3 {
			t.Fatalf("an epoch is %v, with the weight %v", epoch, weight)
		}
	}
}

func TestZeroValuesDoNotPanic(t *testing.T) {
	for _, s := range []*Sampler{nil, {}} {
		if batch, _ := s.Next(); batch != nil {
			t.Errorf("a batch %v", batch)
		}
	}
	for _, s := range []*Stepper[float64]{nil, {}} {
		if s.Step([]float64{1}) == nil || s.StepRange(0, nil) != nil {
			t.Error("an empty stepper takes no gradient but an empty one")
		}
	}
	for _, c := range []*LossCurve{nil, {}, {Steps: []int{1}}} {
		if c.String() != "no runs" || !math.IsNaN(c.Gap()) {
			t.Errorf("got %v", c)
		}
	}
}
