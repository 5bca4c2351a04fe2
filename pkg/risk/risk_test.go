package risk

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/quadratic"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/simulate"
)

func readJSON(t *testing.T, path string, into any) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile(path)), into); err != nil {
		t.Fatal(err)
	}
}

func dataLoss(t *testing.T, x [][]float64) *certify.Loss {
	return must(certify.Data(t.Context(), mat.NewDense(len(x), len(x[0]), slices.Concat(x...))))
}

func TestReference(t *testing.T) {
	var file struct {
		Cases []struct {
			Optimizer    control.Kind
			LR, Momentum float64
			Batch        int
			Steps        []int
			Risk         []float64
			X            [][]float64
		}
	}
	if readJSON(t, "../certify/testdata/data-rates.json", &file); len(file.Cases) == 0 {
		t.Fatal("no cases")
	}
	for i, c := range file.Cases {
		p := certify.Problem{Optimizer: control.Optimizer{Kind: c.Optimizer, LR: c.LR, Momentum: c.Momentum}, Loss: dataLoss(t, c.X), Batch: c.Batch}
		agree(t, i, must(Losses(t.Context(), p, c.Steps, Settings{})).Risk, c.Risk, 1e-10)
	}
}

func TestSchedulesMatchPyTorch(t *testing.T) {
	var file struct {
		X                [][]float64
		Batch            int
		LR               float64
		Factors, Momenta []float64
		Cases            []struct {
			Optimizer control.Kind
			Risk      []float64
		}
	}
	if readJSON(t, "testdata/pytorch.json", &file); len(file.Cases) == 0 {
		t.Fatal("no cases")
	}
	var s Settings
	for step, factor := range file.Factors {
		s.LR, s.Momentum = append(s.LR, Knot{Step: step, Value: factor}), append(s.Momentum, Knot{Step: step, Value: file.Momenta[step]})
	}
	for _, c := range file.Cases {
		p := certify.Problem{Optimizer: control.Optimizer{Kind: c.Optimizer, LR: file.LR}, Loss: dataLoss(t, file.X), Batch: file.Batch}
		agree(t, c.Optimizer, must(Losses(t.Context(), p, indices(len(c.Risk)), s)).Risk, c.Risk, 1e-12)
	}
}

func TestAgreesWithMonteCarlo(t *testing.T) {
	x := mat.NewDense(30, 4, normals(rand.New(rand.NewPCG(3, 4)), 120))
	for _, run := range must(simulate.Minibatch(t.Context(), x, simulate.MinibatchSettings{Batch: 5, Steps: 30, Every: 3, Paths: 10_000, Seed: 1}, optimizers()...)) {
		p := certify.Problem{Optimizer: run.Optimizer, Loss: must(certify.Data(t.Context(), x)), Batch: 5}
		for i, want := range must(Losses(t.Context(), p, run.Steps, Settings{})).Risk {
			if math.Abs(run.Loss[i]-want) > 4*run.StdErr[i]+1e-12 || run.StdErr[i] > 0.05*want {
				t.Errorf("%v, step %d: measured %v ± %v, exact %v", run.Optimizer, run.Steps[i], run.Loss[i], run.StdErr[i], want)
			}
		}
	}
}

func TestSettlesAtSteadyRisk(t *testing.T) {
	for _, p := range testProblems(t) {
		for _, o := range optimizers() {
			problem := certify.Problem{Optimizer: o, Loss: p.loss, Batch: 3, LabelNoise: 0.5}
			for _, average := range []Average{{Kind: Moving, Decay: 0.95}, {}} {
				c := must(Losses(t.Context(), problem, []int{30_000}, Settings{Average: average, LR: Schedule{{0, 0.5, ""}, {9, 1, ""}}}))
				agree(t, []any{p.name, o, average}, c.Risk, []float64{c.Steady}, 1e-9)
			}
		}
	}
}

// oneMode is the loss of one mode in double-double arithmetic, by squaring the matrix of a step.
func oneMode(r control.Realization, h, a float64, doublings int) float64 {
	k := r.Order()
	step := dd.NewMatrix(k*k, k*k)
	closed := func(i, j int) dd.Float { return dd.Product(r.B[i], r.C[j]).Scale(h).Add(dd.Of(r.A[i*k+j])) }
	for row := range k * k {
		for col := range k * k {
			noise := dd.Product(r.B[row/k], r.B[row%k]).Scale(r.C[col/k]).Scale(r.C[col%k]).Scale(h).Scale(h).Scale(3 * a)
			step.Set(row, col, closed(row/k, col/k).Mul(closed(row%k, col%k)).Add(noise))
		}
	}
	for range doublings {
		step.Mul(step.Clone(), step.Clone())
	}
	var loss dd.Float
	for row := range k * k {
		loss = loss.Add(step.At(row, 0).Scale(r.C[row/k]).Scale(r.C[row%k]))
	}
	return h * loss.Hi / 2
}

func TestKeepsDigitsForAMillionSteps(t *testing.T) {
	const h, samples, doublings = 0.7, 10, 20
	for _, c := range []struct {
		optimizer control.Optimizer
		batch     int
	}{
		{control.GD(1e-6), 1},
		{control.GD(1e-13), 1},
		{control.HeavyBall(1e-9, 0.999), 1},
		{control.HeavyBall(25e-12/h, 1-1e-5), 1}, // Critically damped.
		{control.Nesterov(1e-6, 1-1e-6), 1},
		{control.GD(2 / h / 1.9 * (1 - 1e-7)), 1},    // The noise all but cancels the descent.
		{control.HeavyBall(3.99/h, 1-1e-5), samples}, // Poles near −1.
	} {
		p := certify.Problem{Optimizer: c.optimizer, Loss: must(certify.Spectrum([]float64{h}, nil, samples)), Batch: c.batch}
		want := oneMode(must(c.optimizer.Realize()), h, (1/float64(c.batch)-1.0/samples)/3, doublings)
		agree(t, c.optimizer, must(Losses(t.Context(), p, []int{1 << doublings}, Settings{})).Risk, []float64{want}, 1e-8)
	}
}

// Polyak's tuning gives the steepest mode a double pole near −1, where second moments lose digits.
func TestPolyakTuningWithLabelNoise(t *testing.T) {
	const steps = 20_000
	o := must(control.Standard(control.KindHeavyBall, 1e-8, 1))
	var want, y, v dd.Float
	for step := range steps {
		gradient := y
		if step == 0 {
			gradient = dd.Of(1)
		}
		v = v.Scale(o.Momentum).Sub(gradient.Scale(o.LR))
		y = y.Add(v)
		want = want.Add(y.Mul(y))
	}
	p := certify.Problem{Optimizer: o, Loss: must(certify.Spectrum([]float64{1}, nil, 1)), LabelNoise: 2}
	s := Settings{Start: Start{Theta: []float64{0}, Eigenvalues: []float64{1}}}
	agree(t, o, must(Losses(t.Context(), p, []int{steps}, s)).Risk, []float64{want.Hi}, 1e-7) // The last bit of lr matters as much.
}

// Just inside the edge of stability the noise cancels the descent, so any error in it adds up.
func TestDataKeepsDigitsForAMillionSteps(t *testing.T) {
	const n, d, batch, doublings = 40, 14, 2, 20
	x := mat.NewDense(n, d, normals(rand.New(rand.NewPCG(7, 8)), n*d))
	p := certify.Problem{Optimizer: control.GD(1), Loss: must(certify.Data(t.Context(), x)), Batch: batch}
	p.Optimizer.LR = (1 - 1e-6) * must(certify.MaxLR(t.Context(), p, certify.Settings{}))

	// The matrix of one step acts on the lower triangle of E θθᵀ.
	var pairs [][2]int
	for i := range d {
		for j := range i + 1 {
			pairs = append(pairs, [2]int{i, j})
		}
	}
	h, step, lr := dd.NewMatrix(d, d), dd.NewMatrix(len(pairs), len(pairs)), p.Optimizer.LR
	add := func(weight dd.Float, m dd.Matrix) {
		for row, to := range pairs {
			for col, from := range pairs {
				v := m.At(to[0], from[0]).Mul(m.At(to[1], from[1]))
				if from[0] != from[1] {
					v = v.Add(m.At(to[0], from[1]).Mul(m.At(to[1], from[0])))
				}
				step.Set(row, col, step.At(row, col).Add(weight.Mul(v)))
			}
		}
	}
	for j := range n {
		outer, row := dd.NewMatrix(d, d), dd.VectorOf(x.RawRowView(j))
		outer.Mul(dd.Matrix{Rows: d, Cols: 1, Data: row}, dd.Matrix{Rows: 1, Cols: d, Data: row})
		h.Data.AddScaled(dd.Of(1).Div(dd.Of(n)), outer.Data)
		add(dd.Product(lr, lr).Scale(n-batch).Div(dd.Of(batch*n*n)), outer)
	}
	closed := dd.NewMatrix(d, d)
	closed.SetIdentity()
	closed.Data.AddScaled(dd.Of(-lr), h.Data)
	add(dd.Of(1), closed)
	for range doublings {
		step.Mul(step.Clone(), step.Clone())
	}
	want, ones := 0.0, dd.VectorOf(slices.Repeat([]float64{1}, len(pairs)))
	for row, at := range pairs {
		want += step.Row(row).Dot(ones).Mul(h.At(at[0], at[1])).Hi * float64(1+min(1, at[0]-at[1])) / 2
	}
	agree(t, "edge", must(Losses(t.Context(), p, []int{1 << doublings}, Settings{})).Risk, []float64{want}, 1e-8)
}

func TestOptimizerWithoutRest(t *testing.T) {
	p := certify.Problem{Optimizer: custom(0.1, []float64{0.99}, []float64{-1}, []float64{1}), Loss: must(certify.Spectrum([]float64{2}, nil, 0))}
	agree(t, "weight decay", must(Losses(t.Context(), p, []int{5, 0, 5}, Settings{})).Risk, []float64{math.Pow(0.79, 10), 1, math.Pow(0.79, 10)}, 1e-14)
}

func TestDataTooLargeForAProof(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, size := range [][2]int{{260, 215}, {215, 260}} {
		x := mat.NewDense(size[0], size[1], normals(rng, size[0]*size[1]))
		x.SetCol(3, make([]float64, size[0]))
		x.SetCol(7, mat.Col(nil, 8, x))
		p := certify.Problem{Optimizer: control.GD(0.01), Loss: must(certify.Data(t.Context(), x)), Batch: 20}
		if quadratic.Of((*model.Handle)(p.Loss)).Rows.State().Data != nil {
			t.Fatal("the loss keeps its data")
		}
		run := must(simulate.Minibatch(t.Context(), x, simulate.MinibatchSettings{Batch: 20, Steps: 10, Paths: 200}, p.Optimizer))[0]
		got := must(Losses(t.Context(), p, run.Steps, Settings{}))
		agree(t, "start", got.Risk, run.Loss[:1], 1e-12)
		agree(t, "run", got.Risk, run.Loss, 0.01)

		// One step moves θ by lr·Xᵀr/N, and each sample adds a variance of its own.
		theta, n := mat.NewVecDense(size[1], normals(rng, size[1])), float64(size[0])
		var r, next mat.VecDense
		var gram mat.Dense
		r.MulVec(x, theta)
		gram.Mul(x, x.T())
		next.MulVec(&gram, &r)
		next.AddScaledVec(&r, -0.01/n, &next)
		after := mat.Dot(&next, &next)
		for j := range size[0] {
			after += (n/20 - 1) * math.Pow(0.01/n*r.AtVec(j), 2) * mat.Dot(gram.RowView(j), gram.RowView(j))
		}
		got = must(Losses(t.Context(), p, []int{0, 1}, Settings{Start: Start{Theta: theta.RawVector().Data}}))
		agree(t, "another start", got.Risk, []float64{mat.Dot(&r, &r) / (2 * n), after / (2 * n)}, 1e-11)
	}
}

func TestDivergenceAndUnderflow(t *testing.T) {
	for _, p := range testProblems(t) {
		for _, batch := range []int{0, 2} {
			problem := certify.Problem{Optimizer: control.HeavyBall(50, 0.5), Loss: p.loss, Batch: batch}
			c := must(Losses(t.Context(), problem, []int{3, MaxSteps}, Settings{}))
			if !c.Diverges() || math.IsInf(c.Risk[0], 0) || !math.IsInf(c.Risk[1], 1) || !strings.HasPrefix(c.String(), "diverges") {
				t.Errorf("%s: %v", p.name, c)
			}
			problem.Optimizer.LR = 0.1
			if c = must(Losses(t.Context(), problem, []int{80_000}, Settings{})); c.Diverges() || c.Risk[0] != 0 {
				t.Errorf("%s: %v", p.name, c)
			}
		}
	}
}

func TestScheduleShapes(t *testing.T) {
	s := Schedule{{0, 1, ""}, {99, 0.1, Power}, {109, 2.1, ""}, {119, 0.1, Cosine}, {123, 1.6, Exponential}, {130, 7, Jump}}
	for step, want := range map[int]float64{0: 1, 24: 0.2, 104: 1.1, 111: 1.1 + math.Cos(math.Pi/5), 121: 0.4, 129: 1.6, 130: 7, 999: 7} {
		agree(t, step, []float64{s.At(step)}, []float64{want}, 1e-14)
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	p := certify.Problem{Optimizer: control.GD(0.1), Batch: 10, LabelNoise: 1}
	uncertain := p
	uncertain.Delta1 = 0.1
	losses := func(p certify.Problem, s Settings, steps ...int) error {
		_, err := Losses(t.Context(), p, steps, s)
		return err
	}
	stepsTo := func(g Goal, s Settings) error {
		_, err := StepsTo(t.Context(), p, g, s)
		return err
	}
	critical := func(target float64, batches ...int) error {
		_, err := CriticalBatch(t.Context(), p, batches, Goal{Target: target}, Settings{})
		return err
	}
	for cause, err := range map[string]error{
		"cannot be negative":          losses(p, Settings{}, 3, -1),
		"no steps":                    losses(p, Settings{}),
		"no exact expected loss":      losses(uncertain, Settings{}, 1),
		"schedule is empty":           losses(p, Settings{LR: Schedule{}}, 1),
		"must be at step 0":           losses(p, Settings{LR: Schedule{{Step: 2}}}, 1),
		"steps must rise":             losses(p, Settings{LR: Schedule{{}, {}}}, 1),
		"is NaN at step 0":            losses(p, Settings{LR: Schedule{{Value: math.NaN()}}}, 1),
		"both to be positive":         losses(p, Settings{LR: Schedule{{}, {1, 1, Power}}}, 1),
		"takes no momentum":           losses(p, Settings{Momentum: Schedule{{}}}, 1),
		"decay is 1":                  losses(p, Settings{Average: Average{Kind: Moving, Decay: 1}}, 1),
		"one value for each":          losses(p, Settings{Start: Start{Theta: []float64{1}}}, 1),
		"the loss's own eigenvalues":  losses(p, Settings{Start: Start{Theta: []float64{1}, Eigenvalues: []float64{1}}}, 1),
		"noise floor 0.0":             stepsTo(Goal{Target: 1e-3}, Settings{}),
		"the loss starts at 3.74":     stepsTo(Goal{Target: 10}, Settings{}),
		"target loss is 0":            stepsTo(Goal{}, Settings{}),
		"leave out the schedules":     stepsTo(Goal{Target: 1, BestLR: true}, Settings{LR: Schedule{{Value: 1}}}),
		"of batch size 2000":          critical(1e-6),
		"batch size is 2001; it must": critical(1, 2001),
	} {
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func TestProgressAndCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := Settings{Progress: func(done, total int) {
		if cancel(); done <= 0 || total != MaxSteps {
			t.Errorf("progress %d of %d", done, total)
		}
	}}
	if _, err := Losses(ctx, certify.Problem{Optimizer: control.GD(0.1), Batch: 9}, []int{MaxSteps}, s); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
