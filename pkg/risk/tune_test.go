package risk

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/result"
)

// regression has falling scales, a noisy linear label, and three rows that are outlier times too long.
func regression(rows, cols int, outlier float64) (x, y *mat.Dense) {
	rng := rand.New(rand.NewPCG(uint64(rows), 1))
	x = mat.NewDense(rows, cols, normals(rng, rows*cols))
	x.Apply(func(i, j int, v float64) float64 {
		if i < 3 {
			v *= outlier
		}
		return v / float64(j+1)
	}, x)
	y = product(x, mat.NewDense(cols, 1, normals(rng, cols)))
	y.Add(y, scaled(0.1, mat.NewDense(rows, 1, normals(rng, rows))))
	return x, y
}

func regressionLoss(t *testing.T, rows, cols int, outlier float64) *certify.Loss {
	x, y := regression(rows, cols, outlier)
	return labelled(t, x, y, 1)
}

var estimate = certify.Settings{Method: certify.MethodEstimate}

// lossAt is the loss of a plan at another learning rate.
func lossAt(t *testing.T, p certify.Problem, plan *Plan, lr float64) float64 {
	p.Optimizer = plan.Optimizer
	p.Optimizer.LR = lr
	return must(Losses(t.Context(), p, []int{plan.Steps}, Settings{LR: plan.Schedule})).Risk[0]
}

func TestTuneIsAsGoodAsAFineGrid(t *testing.T) {
	plain, heavy := regressionLoss(t, 120, 12, 1), regressionLoss(t, 120, 12, 15)
	x, _ := regression(60, 8, 4)
	for i, c := range []struct {
		certify.Problem
		Budget
	}{
		{certify.Problem{Optimizer: control.HeavyBall(0, 0.9), Loss: plain, Batch: 4, WeightDecay: 1e-3}, Budget{Steps: 300}},
		{certify.Problem{Optimizer: control.HeavyBall(0, 0.9), Loss: heavy, Batch: 8, Sampling: certify.FixedSize}, Budget{Steps: 300}},
		{certify.Problem{Optimizer: control.Nesterov(0, 0.99), Loss: heavy, Batch: 32, LabelNoise: 0.1}, Budget{Steps: 100}},
		{certify.Problem{Optimizer: control.GD(0), Loss: heavy, Batch: 1}, Budget{Steps: 1}},
		{certify.Problem{Optimizer: control.GD(0), Loss: plain}, Budget{Steps: 20}},
		{certify.Problem{Optimizer: control.GD(0), Loss: must(certify.Data(t.Context(), x)), Batch: 2}, Budget{Steps: 200}},
		{certify.Problem{Optimizer: control.QHM(0, 0.9, 0.7), Batch: 16, LabelNoise: 0.1}, Budget{}},
	} {
		plan := must(Tune(t.Context(), c.Problem, c.Budget, estimate))
		agree(t, i, []float64{plan.Loss}, []float64{lossAt(t, c.Problem, plan, plan.Optimizer.LR)}, 1e-7)
		ends := []float64{lossAt(t, c.Problem, plan, plan.Range[1]), lossAt(t, c.Problem, plan, max(plan.Range[0], 1e-30))}
		if plan.Range[0] == 0 && ends[1] < nearBest*plan.Loss {
			ends = ends[:1]
		}
		agree(t, []any{i, "range"}, ends, slices.Repeat([]float64{nearBest * plan.Loss}, len(ends)), 0.01)
		for lr := plan.MaxLR / 300; lr < 20*plan.MaxLR; lr *= 1.06 {
			if loss := lossAt(t, c.Problem, plan, lr); loss < 0.998*plan.Loss {
				t.Errorf("case %d: lr %v has the loss %v, but\n%v", i, lr, loss, plan)
				break
			}
		}
		if plan.Engine != Exact || (plan.Status == certify.Unstable) != (plan.Optimizer.LR > plan.MaxLR) {
			t.Errorf("case %d: %v", i, plan)
		}
	}
}

func TestTuneOfBinsStaysStableOnTheSpectrum(t *testing.T) {
	spectrum := must(certify.Spectrum([]float64{1, 0.99, 1e-4}, []float64{1, 400, 1}, 2000))
	for _, b := range []Budget{{}, {Method: true}} {
		p := certify.Problem{Loss: must(spectrum.Binned(3)), Batch: 8}
		plan := must(Tune(t.Context(), p, b, estimate))
		p.Loss, p.Optimizer = spectrum, plan.Optimizer
		if p.Optimizer.LR = plan.Range[1]; !must(certify.Rate(t.Context(), p, estimate)).Converges() {
			t.Errorf("the spectrum diverges within the range of\n%v", plan)
		}
	}
}

func TestTuneTakesTheMiddleOfAPlateau(t *testing.T) {
	x, y := regression(40, 2, 1)
	for _, loss := range []*certify.Loss{labelled(t, x, y, 1), must(certify.Data(t.Context(), x))} {
		plan := must(Tune(t.Context(), certify.Problem{Loss: loss}, Budget{Steps: 20_000}, certify.Settings{}))
		if lr := plan.Optimizer.LR; plan.Status != certify.Certified || plan.Loss > plan.Least*(1+1e-9) || lr > 0.7*plan.MaxLR || lr < 2*plan.Range[0] {
			t.Errorf("got %v", plan)
		}
	}
}

func TestWiderSearchesDoNoWorse(t *testing.T) {
	for _, outlier := range []float64{1, 15} {
		p := certify.Problem{Optimizer: control.HeavyBall(0, 0.9), Loss: regressionLoss(t, 120, 12, outlier), Batch: 8}
		alone := must(Tune(t.Context(), p, Budget{Steps: 200}, estimate))
		for _, b := range []Budget{{Momentum: true}, {Schedule: true}, {Momentum: true, Schedule: true}, {Method: true}} {
			b.Steps = 200
			plan := must(Tune(t.Context(), p, b, estimate))
			agree(t, b, []float64{plan.Loss}, []float64{lossAt(t, p, plan, plan.Optimizer.LR)}, 1e-7)
			if plan.Loss > 1.004*alone.Loss || outlier == 1 && b.Schedule && plan.Loss > 0.95*alone.Loss || plan.Schedule != nil && plan.Optimizer.LR > plan.MaxLR {
				t.Errorf("%+v gives\n%v\nand the learning rate alone\n%v", b, plan, alone)
			}
			if strings.Contains(plan.String(), "not for the schedule") != (plan.Schedule != nil) {
				t.Errorf("the rate is misdescribed in\n%v", plan)
			}
			if changed := plan.Optimizer.Momentum != 0.9; changed != (b.Momentum || b.Method) || len(plan.Rivals) == 2 != b.Method {
				t.Errorf("%+v gives\n%v", b, plan)
			}
		}
	}
}

func TestTuneOfShuffledEpochs(t *testing.T) {
	p := certify.Problem{Optimizer: control.HeavyBall(0, 0.9), Loss: regressionLoss(t, 70, 5, 1), Batch: 16, Sampling: certify.Shuffled}
	plan := must(Tune(t.Context(), p, Budget{Steps: 100}, certify.Settings{}))
	if plan.Engine != Measured || plan.Status != certify.Estimated || plan.Runs < 100 || !(plan.StdErr > 0) {
		t.Errorf("got %v", plan)
	}
	for _, factor := range []float64{0.5, 1, 1.5} {
		if loss := lossAt(t, p, plan, factor*plan.Optimizer.LR); loss < plan.Loss-4*plan.StdErr || factor == 1 && loss > plan.Loss+4*plan.StdErr {
			t.Errorf("%v times the lr has the loss %v, but\n%v", factor, loss, plan)
		}
	}
	if alone := must(Tune(t.Context(), p, Budget{Steps: 100}, certify.Settings{Threads: 1})); !reflect.DeepEqual(alone.Trials, plan.Trials) {
		t.Errorf("one thread gives\n%v\nand all give\n%v", alone, plan)
	}
}

func TestLuckAboveARareBlowUpDoesNotWin(t *testing.T) {
	l := line{trials: []Trial{{1, 9, 0.1}, {2, 5, 0.1}, {3, 4, 0.1}, {4, 500, 490}, {5, 3, 0.1}}}
	if got := l.best(); got.LR != 3 {
		t.Errorf("got %v", got)
	}
}

func TestClosureIsNearTheExactLoss(t *testing.T) {
	for _, outlier := range []float64{1, 8} {
		p := certify.Problem{Optimizer: control.Nesterov(1, 0.9), Loss: regressionLoss(t, 300, 70, outlier), Batch: 16, WeightDecay: 1e-3, LabelNoise: 0.01}
		p.Optimizer.LR = must(certify.MaxLR(t.Context(), p, estimate)) / 3
		r := must(newRun(p, Settings{}))
		want := must(r.recurse(t.Context(), []int{0, 300}))
		r.closed = true
		agree(t, outlier, must(r.recurse(t.Context(), []int{0, 300})), want, 0.03)
	}
}

// libsvm writes the data to a file, in a format that stays sparse.
func libsvm(t *testing.T, x, y *mat.Dense) string {
	var text strings.Builder
	for i, label := range y.RawMatrix().Data {
		fmt.Fprint(&text, label)
		for j, v := range x.RawRowView(i) {
			if v != 0 {
				fmt.Fprintf(&text, " %d:%v", j+1, v)
			}
		}
		text.WriteString("\n")
	}
	path := filepath.Join(t.TempDir(), "data.svm")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTuneNamesBadInput(t *testing.T) {
	x, y := regression(10, 2, 1)
	tune := func(p certify.Problem, b Budget) error {
		_, err := Tune(t.Context(), p, b, certify.Settings{})
		return err
	}
	_, twice := TuneFile(t.Context(), "x.csv", dataset.Options{}, certify.Problem{Loss: binned()}, Budget{}, certify.Settings{})
	leaky := custom(1, []float64{0.99}, []float64{-1}, []float64{1})
	for cause, err := range map[string]error{
		"budget is -5 steps":    tune(certify.Problem{}, Budget{Steps: -5}),
		"no momentum to search": tune(certify.Problem{Optimizer: leaky}, Budget{Momentum: true}),
		"steps inf":             tune(certify.Problem{Delta1: 0.1}, Budget{}),
		"needs a quadratic":     tune(certify.Problem{Loss: must(certify.Smooth(1, 10))}, Budget{}),
		"state of rest":         tune(certify.Problem{Optimizer: leaky, Loss: labelled(t, x, y, 1)}, Budget{}),
		"labels are 9 × 1":      tune(certify.Problem{Loss: labelled(t, x, mat.NewDense(9, 1, nil), 1)}, Budget{}),
		"has the label NaN":     tune(certify.Problem{Loss: labelled(t, x, scaled(math.NaN(), y), 1)}, Budget{}),
		"there is a file too":   twice,
	} {
		if !errors.Is(err, result.ErrInput) || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func TestTuneOfWhatNeverConverges(t *testing.T) {
	p := certify.Problem{Optimizer: control.HeavyBall(0, 1.5), Loss: regressionLoss(t, 20, 3, 1), Batch: 4}
	for _, b := range []Budget{{}, {Schedule: true}} {
		if plan := must(Tune(t.Context(), p, b, certify.Settings{})); plan.MaxLR != 0 || !strings.HasPrefix(plan.String(), "unstable") {
			t.Errorf("got %v", plan)
		}
	}
}

func TestTuneOfLabelsThatTheDataCannotPredict(t *testing.T) {
	loss := labelled(t, mat.NewDense(4, 1, []float64{1, 1, 2, 2}), mat.NewDense(4, 1, []float64{1, -1, 3, -3}), 1)
	for _, sampling := range []certify.Sampling{certify.Bernoulli, certify.Shuffled} {
		plan := must(Tune(t.Context(), certify.Problem{Loss: loss, Batch: 1, Sampling: sampling}, Budget{Steps: 10}, estimate))
		if plan.Range[0] != 0 || !strings.Contains(plan.String(), "no learning rate lowers the loss") {
			t.Errorf("got %v", plan)
		}
	}
}

func TestTuneCanBeCancelled(t *testing.T) {
	for _, sampling := range []certify.Sampling{certify.Bernoulli, certify.Shuffled} {
		ctx, cancel := context.WithCancel(t.Context())
		p := certify.Problem{Loss: regressionLoss(t, 20, 3, 1), Batch: 4, Sampling: sampling}
		if _, err := Tune(ctx, p, Budget{Momentum: true, Schedule: true}, certify.Settings{Progress: func(int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		cancel()
	}
}

func TestZeroValuesDescribeThemselves(t *testing.T) {
	for _, d := range []result.Describer{(*Curve)(nil), &Curve{}, (*Arrival)(nil), &Arrival{}, (*Scaling)(nil), &Scaling{}, (*Plan)(nil), &Plan{}, &Plan{Status: certify.Estimated, MaxLR: 1}, Setup{}} {
		if d.Describe().String() == "" {
			t.Errorf("%T says nothing", d)
		}
	}
	if (*Curve)(nil).Diverges() || !math.IsNaN(Schedule(nil).At(0)) || Schedule(nil).String() != "" {
		t.Error("a zero value claims something")
	}
}

func TestStepsToATargetWithLabels(t *testing.T) {
	loss := regressionLoss(t, 400, 40, 1)
	for _, sampling := range []certify.Sampling{certify.FixedSize, certify.Shuffled} {
		p := certify.Problem{Optimizer: control.HeavyBall(0, 0.5), Loss: loss, Batch: 32, Sampling: sampling, WeightDecay: 1e-4}
		got := must(StepsTo(t.Context(), p, Goal{Target: 0.03, BestLR: true}, Settings{}))
		for _, factor := range []float64{0.7, 1, 1.3} {
			p.Optimizer.LR = factor * got.LR
			losses := must(Losses(t.Context(), p, indices(got.Steps+1), Settings{})).Risk
			if first := slices.IndexFunc(losses, func(v float64) bool { return v <= 0.03 }); first < 0 && factor == 1 || first >= 0 && first < got.Steps*85/100 {
				t.Errorf("%v times the lr takes %d steps, but\n%v", factor, first, got)
			}
		}
		if _, err := StepsTo(t.Context(), p, Goal{Target: 1e-4}, Settings{}); err == nil || !strings.Contains(err.Error(), "no θ fits the labels better") {
			t.Errorf("got %v", err)
		}
		p.Optimizer.LR = 50
		if got := must(StepsTo(t.Context(), p, Goal{Target: 0.03}, Settings{})); got.Outcome != Diverges {
			t.Errorf("got %v", got)
		}
	}
}

func TestALongRowInAShortLastBatchIsNamed(t *testing.T) {
	for _, dropLast := range []bool{false, true} {
		p := certify.Problem{Optimizer: control.HeavyBall(1, 0.99), Loss: regressionLoss(t, 514, 4, 30), Batch: 128, Sampling: certify.Shuffled, DropLast: dropLast}
		if plan := must(Tune(t.Context(), p, Budget{Steps: 40}, estimate)); strings.Contains(plan.String(), "rare runs") == dropLast {
			t.Error(plan)
		}
	}
}

// Many learning rates fit such labels up to rounding, and that must not choose among them.
func TestTuneOfLabelsThatFitExactly(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	x := mat.NewDense(100, 4, normals(rng, 400))
	p := certify.Problem{Optimizer: control.HeavyBall(1, 0.5), Loss: labelled(t, x, product(x, mat.NewDense(4, 1, normals(rng, 4))), 1), Batch: 8}
	plan := must(Tune(t.Context(), p, Budget{}, estimate))
	if lr := plan.Optimizer.LR; lr < 3*plan.Range[0] || lr > plan.Range[1]/3 || lossAt(t, p, plan, 1.1*plan.Range[0]) > 1e-23*plan.Start {
		t.Error(plan)
	}
}

func TestTuneOfALongBudget(t *testing.T) {
	p := certify.Problem{Optimizer: control.HeavyBall(1, 0.9), Loss: regressionLoss(t, 40, 3, 1), Batch: 2}
	plan := must(Tune(t.Context(), p, Budget{Steps: 25_000}, estimate))
	for _, factor := range []float64{0.7, 0.9, 1.1, 1.5} {
		if lossAt(t, p, plan, factor*plan.Optimizer.LR) < 0.9998*plan.Loss {
			t.Errorf("%v times the learning rate beats %v", factor, plan)
		}
	}
	agree(t, "the range", []float64{lossAt(t, p, plan, plan.Range[0]), lossAt(t, p, plan, plan.Range[1])}, []float64{1.05 * plan.Loss, 1.05 * plan.Loss}, 2e-3)
}
