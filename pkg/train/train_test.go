package train

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/simulate"
)

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	for _, p := range []problem{
		newProblem(1, 1, 1, Model{Intercept: true}),
		newProblem(slab+3, 5, 2, Model{Hidden: []int{3}}),
		newProblem(9, 129, 70, Model{}),
		newProblem(65, 63, 3, Model{Hidden: []int{65, 64}}),
		newProblem(7, 64, 66, Model{Hidden: []int{130, 5, 70}, Parameterization: MuP}),
	} {
		n := must(NewNetwork(p.model, p.data.inputs, p.data.outputs, 1))
		theta := n.Parameters()
		name := fmt.Sprint(p.model, " on ", p.data.inputs)
		near(t, name+": loss", []float64{must(n.Loss(t.Context(), p.data))}, []float64{p.loss(theta)}, 1e-6)
		if last := p.data.samples - 1; len(p.model.Hidden) > 0 {
			near(t, name+": outputs", must(n.Predict(t.Context(), p.data)).RawRowView(last), p.predict(theta, last), 1e-5)
		}
		gradient := must(n.Gradient(t.Context(), p.data))
		var got, want []float64
		for i := len(theta) - 1; i >= 0; i -= 1 + (len(theta)-i)/40 {
			got, want = append(got, gradient[i]), append(want, slope(p.loss, theta, i))
		}
		near(t, name+": gradient", got, want, 1e-5)
	}
}

// reference holds the answers of bench/train/reference.py.
type reference struct {
	Samples, Inputs, Outputs, Stride int
	Cases                            []struct {
		Model
		Optimizer           control.Kind
		LR, Momentum, Decay float64
		Losses, Parameters  []float64
	}
	Starts []struct {
		Widths           []int
		Parameterization Parameterization
		Sizes            []float64
	}
}

func pytorch(t *testing.T) (ref reference) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile("testdata/pytorch.json")), &ref); err != nil || len(ref.Cases) == 0 || len(ref.Starts) == 0 {
		t.Fatal("no cases: ", err)
	}
	return ref
}

func TestNetworksStartAsInPyTorch(t *testing.T) {
	for _, c := range pytorch(t).Starts {
		last := len(c.Widths) - 1
		rest := must(NewNetwork(Model{Hidden: c.Widths[1:last], Parameterization: c.Parameterization}, c.Widths[0], c.Widths[last], 1)).Parameters()
		for i, want := range c.Sizes {
			n := c.Widths[i/2+1]
			if i%2 == 0 {
				n *= c.Widths[i/2]
			}
			// Both sides are estimates from at least 300 draws, each with a standard error under 3%.
			near(t, fmt.Sprint(c.Parameterization, ", tensor ", i), []float64{floats.Norm(rest[:n], 2) / math.Sqrt(float64(n))}, []float64{want}, 0.12)
			rest = rest[n:]
		}
	}
}

func TestFirstStepsMatchPyTorch(t *testing.T) {
	ref := pytorch(t)
	pattern := func(count, start int, scale float64) (values []float64) {
		for i := start; i < start+count; i++ {
			values = append(values, scale*(float64((i*i*31+i*17)%1021)/512-1))
		}
		return values
	}
	data := must(NewData(mat.NewDense(ref.Samples, ref.Inputs, pattern(ref.Samples*ref.Inputs, 0, 1)),
		mat.NewDense(ref.Samples, ref.Outputs, pattern(ref.Samples*ref.Outputs, 300, 1))))
	for _, c := range ref.Cases {
		o := control.Optimizer{Kind: c.Optimizer, LR: c.LR, Momentum: c.Momentum}
		trainer := must(NewTrainer(data, Config{Model: c.Model, Optimizer: o, WeightDecay: c.Decay}, Settings{}))
		defer trainer.Close()
		n := trainer.Network()
		if err := n.SetParameters(pattern(n.Size(), 700, 0.125)); err != nil {
			t.Fatal(err)
		}
		var losses, kept []float64
		for range c.Losses {
			losses = append(losses, trainer.Step())
		}
		for chunk := range slices.Chunk(n.Parameters(), ref.Stride) {
			kept = append(kept, chunk[0])
		}
		near(t, fmt.Sprint(c.Model, o, ": losses"), losses, c.Losses, 2e-6)
		near(t, fmt.Sprint(c.Model, o, ": parameters"), kept, c.Parameters, 1e-5)
	}
}

// Each optimizer is run as its own matrices say, in float64, on the same batches.
func TestStepsFollowTheRealization(t *testing.T) {
	custom := func(k int, a, b, c []float64) control.Optimizer {
		return must(control.Custom(mat.NewDense(k, k, a), mat.NewVecDense(k, b), mat.NewVecDense(k, c)))
	}
	optimizers := []control.Optimizer{
		control.GD(0.02), control.HeavyBall(0.02, 0.9), control.TripleMomentum(0.02, 0.8), control.QHM(0.05, 0.9, 0.7), control.Lookahead(0.02, 0, 0.5),
		custom(2, []float64{1.5, -0.5, 1, 0}, []float64{-0.02, 0}, []float64{1.5, -0.5}), // The last two iterates.
		custom(2, []float64{0.5, 0, 0.5, 1}, []float64{-0.02, -0.02}, []float64{0, 2}),   // The position second.
		custom(3, []float64{1, 0.5, 0.25, 0, 0.5, 0.1, 0, -0.2, 0.9}, []float64{-0.02, -0.01, -0.01}, []float64{1, 0.3, 0}),
	}
	samplings := []simulate.Sampling{simulate.Bernoulli, simulate.FixedSize, simulate.Shuffled}
	for _, size := range []struct{ samples, batch int }{{5, 1}, {150, 100}, {slab + 200, slab + 100}} {
		p := newProblem(size.samples, 5, 2, Model{Hidden: []int{70}})
		for i, o := range optimizers {
			sampling := samplings[i%3]
			trainer := must(NewTrainer(p.data, Config{Model: p.model, Optimizer: o, Batch: size.batch, Sampling: sampling, Seed: 3}, Settings{}))
			defer trainer.Close()
			probe, sampler := must(NewNetwork(p.model, 5, 2, 3)), must(simulate.NewSampler(sampling, size.samples, size.batch, 3, 0))
			r, start := must(o.Realize()), probe.Parameters()
			k := r.Order()
			var state, push mat.Dense
			var theta mat.VecDense
			state.Outer(1, mat.NewVecDense(k, must(r.Rest())), mat.NewVecDense(len(start), start))
			for range 10 {
				trainer.Step()
				gradient := make([]float64, len(start))
				if members, weight := sampler.Next(); len(members) > 0 {
					x, y := mat.NewDense(len(members), 5, nil), mat.NewDense(len(members), 2, nil)
					for row, sample := range members {
						x.SetRow(row, p.x.RawRowView(sample))
						y.SetRow(row, p.y.RawRowView(sample))
					}
					floats.ScaleTo(gradient, weight*float64(len(members)), must(probe.Gradient(t.Context(), must(NewData(x, y)))))
				}
				push.Outer(1, mat.NewVecDense(k, r.B), mat.NewVecDense(len(gradient), gradient))
				state.Mul(mat.NewDense(k, k, r.A), &state)
				state.Add(&state, &push)
				theta.MulVec(state.T(), mat.NewVecDense(k, r.C))
				if err := probe.SetParameters(theta.RawVector().Data); err != nil {
					t.Fatal(err)
				}
			}
			got, want := trainer.Network().Parameters(), theta.RawVector().Data
			floats.Sub(got, start)
			floats.Sub(want, start)
			near(t, fmt.Sprint(o, ", ", sampling, " batch ", size.batch), got, want, 1e-3)
		}
	}
}

// Under μP, a few steps move each hidden layer's coordinates by the same amount
// at any width. Under SP, the first layer's move less and less.
func TestMuPCoordinateCheck(t *testing.T) {
	p := newProblem(16, 20, 60, Model{}) // Many outputs, so that their random biases average out.
	moves := func(form Parameterization, width int) (byLayer [3]float64) {
		trainer := must(NewTrainer(p.data, Config{Model: Model{Hidden: []int{width, width}, Parameterization: form}, Optimizer: control.HeavyBall(0.02, 0.9)}, Settings{}))
		defer trainer.Close()
		coordinates := func() (all [3][]float64) {
			trainer.pass.forward([]int{0, 1, 2, 3, 4, 5, 6, 7})
			for k, s := range []sheet{trainer.pass.values[1], trainer.pass.values[2], trainer.pass.errors[2]} {
				for block := range s.blocks {
					for _, v := range s.tiles[block].Values(8) {
						all[k] = append(all[k], float64(v))
					}
				}
			}
			return all
		}
		before := coordinates()
		for range 3 {
			trainer.Step()
		}
		for k, after := range coordinates() {
			byLayer[k] = floats.Distance(after, before[k], 1) / float64(len(after))
		}
		return byLayer
	}
	narrow := moves(MuP, 64)
	for _, width := range []int{256, 1024} {
		for k, move := range moves(MuP, width) {
			if ratio := move / narrow[k]; !(0.7 < ratio && ratio < 1.4) {
				t.Errorf("μP, layer %d: width %d moves %.2f times as much as width 64", k+1, width, ratio)
			}
		}
	}
	if wide, narrow := moves(SP, 1024), moves(SP, 64); !(wide[0] < 0.4*narrow[0] && wide[2] > 2*narrow[2]) {
		t.Errorf("SP passes the check too: %v at width 1024 and %v at 64", wide, narrow)
	}
}

func TestThreadsDoNotChangeARun(t *testing.T) {
	p := newProblem(300, 200, 10, Model{Hidden: []int{260, 200}})
	for _, batch := range []int{40, 150} {
		c := Config{Model: p.model, Optimizer: control.Nesterov(0.01, 0.9), Batch: batch, Steps: 6}
		one, five := must(Run(t.Context(), p.data, c, Settings{Threads: 1})), must(Run(t.Context(), p.data, c, Settings{Threads: 5}))
		if one.Outcome != five.Outcome || !slices.Equal(one.Network.Parameters(), five.Network.Parameters()) || !(one.Loss < one.InitialLoss) {
			t.Errorf("batch %d: %+v on one thread, and %+v on five", batch, one.Outcome, five.Outcome)
		}
	}
}

func TestJacobianMatchesFiniteDifferencesAndItsFile(t *testing.T) {
	for _, form := range []Parameterization{SP, MuP} {
		p := newProblem(3, 2, 2, Model{Hidden: []int{4, 9}, Parameterization: form})
		n := must(NewNetwork(p.model, 2, 2, 5))
		theta, jacobian := n.Parameters(), must(n.Jacobian(t.Context(), p.data, Settings{}))
		roots := slices.Repeat([]float64{1}, len(theta))
		if form == MuP {
			roots = slices.Concat(slices.Repeat([]float64{2}, 8+4), slices.Repeat([]float64{1.5}, 36), slices.Repeat([]float64{3}, 9), slices.Repeat([]float64{1.0 / 3}, 18), roots[:2])
		}
		for row := range 6 {
			want := make([]float64, len(theta))
			for i := range want {
				want[i] = roots[i] * slope(func(theta []float64) float64 { return p.predict(theta, row/2)[row%2] }, theta, i)
			}
			near(t, fmt.Sprint(form, " row ", row), jacobian.RawRowView(row), want, 1e-5)
		}
		var file bytes.Buffer
		if err := n.WriteJacobian(t.Context(), &file, p.data, Settings{}); err != nil {
			t.Fatal(err)
		}
		if read := must(dataset.DecodeMatrix(t.Context(), &file, dataset.Options{})); read.Outputs != 2 || !mat.Equal(read.X, jacobian) {
			t.Errorf("%s: the file holds another matrix, with %d outputs", form, read.Outputs)
		}
	}
}

// Near a minimum a network is its linearization, so the predicted edge is the real one.
func TestTrainingDivergesAtThePredictedEdge(t *testing.T) {
	for _, form := range []Parameterization{SP, MuP} {
		p := newProblem(12, 6, 2, Model{Hidden: []int{40, 40}, Parameterization: form})
		n := must(NewNetwork(p.model, 6, 2, 0))
		loss := must(certify.Jacobian(t.Context(), must(n.Jacobian(t.Context(), p.data, Settings{})), 2))
		edge := must(certify.MaxLR(t.Context(), certify.Problem{Optimizer: control.Nesterov(1, 0.5), Loss: loss}, certify.Settings{}))
		y := must(n.Predict(t.Context(), p.data))
		y.Apply(func(i, j int, v float64) float64 { return v + 1e-5*p.y.At(i, j) }, y)
		for _, share := range []float64{0.97, 1.03} {
			r := must(Run(t.Context(), must(NewData(p.x, y)), Config{Model: p.model, Optimizer: control.Nesterov(share*edge, 0.5), Steps: 80}, Settings{}))
			if grew := r.Loss > r.InitialLoss; grew != (share > 1) {
				t.Errorf("%s at %v of the edge: the loss goes from %g to %g", form, share, r.InitialLoss, r.Loss)
			}
		}
	}
}

func TestDivergedRunsStopEarly(t *testing.T) {
	p := newProblem(50, 8, 2, Model{})
	for _, lr := range []float64{5, 1e30, 1e300} {
		for _, m := range []Model{{}, {Hidden: []int{70, 9}}} {
			r := must(Run(t.Context(), p.data, Config{Model: m, Optimizer: control.HeavyBall(lr, 0.99), Batch: 8}, Settings{}))
			if !r.Diverged || !math.IsInf(r.Loss, 1) || r.Steps > 50 {
				t.Errorf("%s at lr %g: %+v", m, lr, r.Outcome)
			}
		}
	}
}

func TestOneOutlierIsNoblowUp(t *testing.T) {
	const samples = 3_000_000
	y := mat.NewDense(samples, 1, nil)
	sampler := must(simulate.NewSampler(simulate.FixedSize, samples, 1, 0, 0))
	first, _ := sampler.Next()
	y.Set(first[0], 0, 1)
	if r := must(Run(t.Context(), must(NewData(y, y)), Config{Optimizer: control.GD(0.5), Batch: 1, Sampling: simulate.FixedSize, Steps: 2}, Settings{})); r.Diverged {
		t.Errorf("got %+v", r.Outcome)
	}
}

func TestVelocitiesNeverBecomeSubnormal(t *testing.T) {
	trainer := must(NewTrainer(newProblem(4, 3, 1, Model{}).data, Config{Optimizer: control.HeavyBall(0.1, 0.9)}, Settings{}))
	defer trainer.Close()
	trainer.Step()
	velocity := &trainer.update.states[0][0][0][0]
	first := *velocity
	clear(trainer.pass.data.x)
	for range 1500 {
		trainer.Step()
	}
	if first == 0 || *velocity != 0 {
		t.Errorf("the velocity goes from %g to %g", first, *velocity)
	}
}

func TestStepsAllocateNothing(t *testing.T) {
	p := newProblem(200, 130, 3, Model{Hidden: []int{130}})
	trainer := must(NewTrainer(p.data, Config{Model: p.model, Optimizer: control.Nesterov(0.01, 0.9), Batch: 100, Sampling: simulate.FixedSize}, Settings{}))
	defer trainer.Close()
	if n := testing.AllocsPerRun(100, func() { trainer.Step() }); n > 0 {
		t.Errorf("a step allocates %v times", n)
	}
}

func TestOneHot(t *testing.T) {
	if y := must(OneHot([]float64{7, -1, 7})); !mat.Equal(y, mat.NewDense(3, 2, []float64{0, 1, 1, 0, 0, 1})) {
		t.Errorf("got %v", mat.Formatted(y))
	}
}

func TestBadInputIsRefused(t *testing.T) {
	p, gd := newProblem(4, 3, 1, Model{}), control.GD(1)
	second := func(_ any, err error) error { return err }
	run := func(c Config) error { return second(Run(t.Context(), p.data, c, Settings{})) }
	one := func(v float64) *mat.Dense { return mat.NewDense(1, 1, []float64{v}) }
	wide := must(NewNetwork(Model{Hidden: []int{600, 600}}, 1, 1, 0))
	many := mat.NewDense(2000, 1, nil)
	many.Apply(func(i, _ int, _ float64) float64 { return float64(i) }, many)
	for want, err := range map[string]error{
		"NaN in row 1, column 1": second(NewData(one(math.NaN()), one(1))),
		"targets hold 1e+30":     second(NewData(one(1), one(1e30))),
		"at most 1e-40":          second(NewData(one(1e-40), one(1))),
		"4 rows of inputs and 1": second(NewData(p.x, one(1))),
		"0×0":                    second(NewData(&mat.Dense{}, &mat.Dense{})),
		"both inputs":            second(NewData(nil, nil)),
		"no data":                second(Run(t.Context(), nil, Config{Optimizer: gd}, Settings{})),
		"first 5":                second(p.data.First(5)),
		"label 2 is 0.5":         second(OneHot([]float64{1, 0.5})),
		"1 distinct":             second(OneHot([]float64{1, 1})),
		"threads is -1":          second(Run(t.Context(), p.data, Config{Optimizer: gd}, Settings{Threads: -1})),
		"learning rate is 0":     run(Config{Optimizer: control.GD(0)}),
		"batch size is 5":        run(Config{Optimizer: gd, Batch: 5}),
		"-1 steps":               run(Config{Optimizer: gd, Steps: -1}),
		`"epochs"`:               run(Config{Optimizer: gd, Sampling: "epochs"}),
		"weight decay is -1":     run(Config{Optimizer: gd, WeightDecay: -1}),
		"only shuffled":          run(Config{Optimizer: gd, DropLast: true}),
		"width 0":                run(Config{Optimizer: gd, Model: Model{Hidden: []int{0}}}),
		"memory for training":    run(Config{Optimizer: gd, Model: Model{Hidden: []int{1e7, 1e7}}}),
		"memory for the network": second(NewNetwork(Model{Hidden: []int{1e7, 1e7}}, 1, 1, 0)),
		`"ntk"`:                  run(Config{Optimizer: gd, Model: Model{Parameterization: "ntk"}}),
		"needs hidden layers":    run(Config{Optimizer: gd, Model: Model{Parameterization: MuP}}),
		"the data has 3 inputs":  second(wide.Loss(t.Context(), p.data)),
		"got 0 parameters":       wide.SetParameters(nil),
		"no network":             second(new(Network).Loss(t.Context(), p.data)),
		"at most 1481 samples":   second(wide.Jacobian(t.Context(), must(NewData(many, many)), Settings{})),
	} {
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want bad input with %q", err, want)
		}
	}
}

func TestRunCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	steps := 0
	_, err := Run(ctx, newProblem(4, 3, 1, Model{}).data, Config{Optimizer: control.GD(0.1)}, Settings{Progress: func(done, _ int) {
		if steps = done; done == 5 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) || steps != 5 {
		t.Errorf("got %v after %d steps", err, steps)
	}
}

// Each sample has a weight of its own, which moves only when the sample is in the batch.
func TestDropLastSkipsTheShortBatch(t *testing.T) {
	x := mat.NewDense(3, 3, []float64{1, 0, 0, 0, 1, 0, 0, 0, 1})
	data := must(NewData(x, mat.NewDense(3, 1, []float64{1, 1, 1})))
	for dropLast, visits := range map[bool]float64{false: 3, true: 4} {
		c := Config{Optimizer: control.GD(1), Batch: 2, Sampling: simulate.Shuffled, DropLast: dropLast}
		trainer, got := must(NewTrainer(data, c, Settings{})), 0.0
		defer trainer.Close()
		for range 2 {
			trainer.Step()
			got += float64(floats.Count(func(w float64) bool { return w != 0 }, trainer.Network().Parameters()))
			_ = trainer.Network().SetParameters(make([]float64, 3))
		}
		if got != visits {
			t.Errorf("drop last %v: two steps visit %v samples, want %v", dropLast, got, visits)
		}
	}
}

func TestZeroValuesDoNotPanic(t *testing.T) {
	for _, n := range []*Network{nil, {}} {
		_, err := n.Gradient(t.Context(), nil)
		if n.Size() != 0 || len(n.Parameters()) != 0 || n.SetParameters(nil) == nil || n.CheckJacobian(nil) == nil || err == nil {
			t.Error("a missing network has parameters")
		}
	}
	for _, trainer := range []*Trainer{nil, {}} {
		if trainer.Close(); trainer.Network() != nil || !math.IsNaN(trainer.Step()) {
			t.Error("a missing trainer takes a step")
		}
	}
	for _, s := range []fmt.Stringer{(*Table)(nil), &Table{}, (*Result)(nil), &Result{}} {
		if samples, _, _ := (*Data)(nil).Dims(); s.String() == "" || samples != 0 {
			t.Errorf("%T has no description", s)
		}
	}
}
