package minibatch_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/control"
)

func TestSamplersHaveTheirLaws(t *testing.T) {
	const samples, batch, draws = 10, 3, 40_000
	for kind, together := range map[sampling.Kind]float64{
		sampling.Bernoulli: 0.3 * 0.3, sampling.Fixed: 0.3 * 2 / 9, sampling.Shuffled: 0.75 * 0.3 * 2 / 9,
	} {
		s, err := minibatch.NewSampler(kind, samples, batch, 1, 0)
		if err != nil {
			t.Fatal(err)
		}
		var weights, seen [samples]float64
		var pairs float64
		for draw := range draws {
			indices, weight := s.Next()
			if len(slices.Compact(slices.Sorted(slices.Values(indices)))) != len(indices) || kind == sampling.Fixed && len(indices) != batch {
				t.Fatalf("%s: batch %v", kind, indices)
			}
			for _, i := range indices {
				weights[i], seen[i] = weights[i]+weight/draws, seen[i]+1
			}
			if slices.Contains(indices, 0) && slices.Contains(indices, samples-1) {
				pairs++
			}
			if kind == sampling.Shuffled && draw%4 == 3 && floats.Min(seen[:]) != floats.Max(seen[:]) {
				t.Fatalf("an epoch left the counts %v", seen)
			}
		}
		if floats.Min(weights[:]) < 0.096 || floats.Max(weights[:]) > 0.104 || math.Abs(pairs/draws-together) > 0.005 {
			t.Errorf("%s: mean weights %v, and a pair in %v of the batches, want %v", kind, weights, pairs/draws, together)
		}
	}
}

func TestStepperFollowsTheMatrices(t *testing.T) {
	// Nesterov on (x⁻, x), and a method whose first state is not seen at all.
	twoStep, _ := control.Custom(mat.NewDense(2, 2, []float64{0, 1, -0.9, 1.9}), mat.NewVecDense(2, []float64{0, -0.1}), mat.NewVecDense(2, []float64{-0.9, 1.9}))
	hidden, _ := control.Custom(mat.NewDense(3, 3, []float64{0, 0, 1, 0.1, 0.5, -0.1, -0.4, 0.2, 1.4}), mat.NewVecDense(3, []float64{0, -0.1, -0.1}), mat.NewVecDense(3, []float64{0, 0, 1}))
	for _, o := range []control.Optimizer{control.GD(0.1), control.HeavyBall(0.1, 0.9), control.Nesterov(0.1, 0.9), control.QHM(0.1, 0.9, 0.7), twoStep, hidden} {
		const n = 2500
		theta, single := slices.Repeat([]float64{1}, n), slices.Repeat([]float32{1}, n)
		s, err := minibatch.NewStepper(o, theta)
		s32, err32 := minibatch.NewStepper(o, single)
		if err != nil || err32 != nil {
			t.Fatal(err, err32)
		}
		r, _ := o.Realize()
		rest, _ := r.Rest()
		k := r.Order()
		state := mat.NewVecDense(k, rest)
		for range 10 {
			g := math.Sinh(floats.Dot(r.C, rest))
			state.MulVec(mat.NewDense(k, k, r.A), mat.VecDenseCopyOf(state))
			floats.AddScaled(rest, g, r.B)
			g32 := slices.Repeat([]float32{float32(g)}, n)
			if err := errors.Join(s.Step(slices.Repeat([]float64{g}, n)), s32.StepRange(7, g32[7:]), s32.StepRange(0, g32[:7])); err != nil {
				t.Fatal(err)
			}
		}
		for i, want := 0, floats.Dot(r.C, rest); i < n; i++ {
			if math.Abs(theta[i]-want) > 1e-12 || math.Abs(float64(single[i])-want) > 1e-4 {
				t.Fatalf("%v: θ[%d] is %v and %v, want %v", o, i, theta[i], single[i], want)
			}
		}
		if s.Step(theta[1:]) == nil || s.StepRange(1, theta) == nil {
			t.Error("a gradient of the wrong size was taken")
		}
	}
}

// With one parameter, each step of SGD multiplies the expected loss by (1 − lr·h)² + lr²·Var.
func TestMeanLossMatchesTheExactLaw(t *testing.T) {
	const lr, batch, steps = 0.1, 2, 6
	values := []float64{0.5, -1, 2, 1.5, -0.3}
	n, h, fourth := float64(len(values)), 0.0, 0.0
	for _, v := range values {
		h, fourth = h+v*v/n, fourth+v*v*v*v/n
	}
	for kind, variance := range map[sampling.Kind]float64{
		sampling.Bernoulli: (1.0/batch - 1/n) * fourth, sampling.Fixed: (1.0/batch - 1/n) * n / (n - 1) * (fourth - h*h),
	} {
		curves, err := minibatch.Run(t.Context(), mat.NewVecDense(len(values), values),
			minibatch.Settings{Batch: batch, Sampling: kind, Steps: steps, Paths: 40_000}, control.GD(lr))
		if err != nil {
			t.Fatal(err)
		}
		got, stdErr, want := curves[0].Loss[steps], curves[0].StdErr[steps], h/2*math.Pow((1-lr*h)*(1-lr*h)+lr*lr*variance, steps)
		if !(math.Abs(got-want) < 4*stdErr && stdErr < 0.005*want) {
			t.Errorf("%s: loss %v ± %v, want %v", kind, got, stdErr, want)
		}
	}
}

func TestRunsDoNotDependOnThreadsOrCompany(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	eigenvalues, targets := make([]float64, 90), make([]float64, 1100)
	for i := range targets {
		eigenvalues[i%90], targets[i] = rng.Float64(), rng.NormFloat64()
	}
	x, err := minibatch.IsotropicData(eigenvalues, len(targets), 3)
	if err != nil {
		t.Fatal(err)
	}
	var hessian mat.Dense
	hessian.Mul(x.T(), x)
	hessian.Scale(1/float64(len(targets)), &hessian)
	if !mat.EqualApprox(&hessian, mat.NewDiagDense(90, eigenvalues), 1e-13) {
		t.Error("the data has the wrong Hessian")
	}
	run := func(threads int, seed uint64, optimizers ...control.Optimizer) []*minibatch.LossCurve {
		curves, err := minibatch.Run(t.Context(), x, minibatch.Settings{Targets: targets, Batch: 150, Steps: 45, Every: 10, Paths: 3, Seed: seed, Threads: threads}, optimizers...)
		if err != nil {
			t.Fatal(err)
		}
		return curves
	}
	all := []control.Optimizer{control.Nesterov(0.1, 0.9), control.GD(1e30), control.HeavyBall(0.1, 0.5)}
	curves := run(1, 1, all...)
	if got := curves[0].Loss; !slices.Equal(got, run(3, 1, all...)[0].Loss) || !floats.EqualApprox(got, run(2, 1, all[0])[0].Loss, 1e-12) || slices.Equal(got, run(1, 2, all...)[0].Loss) {
		t.Error("a run must depend on its seed, and on nothing else")
	}
	if c := curves[1]; !math.IsInf(c.Loss[5], 1) || c.Steps[5] != 45 {
		t.Errorf("an overflowing run gave %+v", c)
	}
}

func TestMeasuredGapOfAFullBatch(t *testing.T) {
	x, _ := minibatch.IsotropicData([]float64{1, 0.1}, 2, 1)
	curves, err := minibatch.Run(t.Context(), x, minibatch.Settings{Steps: 4000}, control.GD(0.05), control.GD(1), control.GD(3))
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []float64{0.005, 0.1, -1} {
		if got := curves[i].Gap(); math.Abs(got-want) > 1e-9 {
			t.Errorf("gap %v, want %v", got, want)
		}
	}
}

func TestBadSettings(t *testing.T) {
	x := mat.NewDense(2, 1, []float64{1, 2})
	for words, s := range map[string]minibatch.Settings{
		"batch size is 3": {Batch: 3}, "batch size is -1": {Batch: -1}, `"epochs" is unknown`: {Sampling: "epochs"}, "none may be negative": {Steps: -1},
		"3 targets": {Targets: []float64{1, 2, 3}}, "must be finite": {Start: []float64{math.NaN()}}, "GB of memory": {Steps: 1e12, Every: 1},
	} {
		if _, err := minibatch.Run(t.Context(), x, s, control.GD(1)); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), words) {
			t.Errorf("error %v, want %q", err, words)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := minibatch.Run(ctx, x, minibatch.Settings{Steps: 1e9, Progress: func(int, int) { cancel() }}, control.GD(1e-9)); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}
