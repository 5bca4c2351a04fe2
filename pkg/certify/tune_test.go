package certify_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

func tune(t *testing.T, p certify.Problem, s certify.Settings) *certify.Tuning {
	t.Helper()
	tuned, err := certify.Tune(t.Context(), p, s)
	if err != nil {
		t.Fatal(err)
	}
	return tuned
}

func TestTuneFindsClosedForms(t *testing.T) {
	root := math.Sqrt(0.9)
	for name, c := range map[string]struct {
		optimizer        control.Optimizer
		m, lr, gap, edge float64
	}{
		"a kink":          {control.GD(0), 0.1, 2 / 1.1, 0.2 / 1.1, 2},
		"a cliff":         {control.GD(0), 1e-10, 2, 2e-10, 2},
		"a plateau":       {control.HeavyBall(0, 0.9), 0.1, 10 * (1 - root) * (1 - root), 1 - root, 3.8},
		"a cusp":          {control.HeavyBall(0, 4.0/9), 0.04, 25.0 / 9, 1.0 / 3, 26.0 / 9},
		"Nesterov's cusp": {control.Nesterov(0, 2.0/3), 0.04, 1, 0.2, 10.0 / 7},
	} {
		t.Run(name, func(t *testing.T) {
			tuned := tune(t, certify.Problem{Optimizer: c.optimizer, Loss: spectrum(t, []float64{1, c.m}, nil, 0)}, certify.Settings{})
			if name == "Nesterov's cusp" { // Past it the rate still improves, until the stiff mode takes over.
				if tuned.Gap < c.gap || math.Abs(tuned.MaxLR/c.edge-1) > 1e-6 {
					t.Errorf("%s", tuned)
				}
				return
			}
			wantGap(t, tuned.Result, c.gap, 1e-6, 1e-7)
			if math.Abs(tuned.LR/c.lr-1) > 1e-5 || tuned.MaxLR > c.edge || tuned.MaxLR < c.edge*(1-1e-6) || tuned.LR > tuned.MaxLR {
				t.Errorf("got lr %v up to %v, want %v up to %v", tuned.LR, tuned.MaxLR, c.lr, c.edge)
			}
		})
	}
}

func TestTuneBeatsAFineGrid(t *testing.T) {
	for seed := range uint64(*campaignSize / 12) {
		p := randomProblem(t, seed)
		p.LabelNoise = 0
		tuned := tune(t, p, certify.Settings{Tol: 1e-4})
		values, _ := p.Loss.Eigenvalues()
		grid, err := certify.Sweep(t.Context(), p, certify.Settings{Method: certify.MethodEstimate, Tol: 1e-4}, certify.LogAxis(certify.LR, 1e-8/values[0], 100/values[0], 250))
		if err != nil {
			t.Fatal(err)
		}
		for _, point := range grid.Points {
			if point.Converges() && (point.Gap > tuned.Gap*(1+2e-4) || point.LR > tuned.MaxLR*(1+1e-4)) {
				t.Errorf("seed %d: lr %v has gap %v, but tuning gave %s", seed, point.LR, point.Gap, tuned)
				break
			}
		}
	}
}

func TestTuneFindsTheFasterOfTwoRanges(t *testing.T) {
	p := certify.Problem{Optimizer: control.Nesterov(0, 0.999), Loss: spectrum(t, []float64{1, 0.16, 0.043}, nil, 0), Delta1: 0.2, FirstOrder: true}
	if tuned := tune(t, p, certify.Settings{}); tuned.Status != certify.Certified || tuned.Gap < 1.5e-3 || tuned.LR < 1 || tuned.MaxLR < 1.11 {
		t.Error(tuned)
	}
}

// High momentum under uncertainty splits the stable learning rates into ranges. The upper one can be very narrow.
func TestTuneNeverLosesToADenseScan(t *testing.T) {
	split := 0
	for seed := range uint64(*campaignSize / 10) {
		rng := rand.New(rand.NewPCG(seed, 11))
		beta, smallest := 1-logUniform(rng, 3e-4, 0.2), logUniform(rng, 3e-3, 0.5)
		p := certify.Problem{
			Optimizer: []control.Optimizer{control.Nesterov(1, beta), control.Lookahead(1, beta, 2*rng.Float64()), control.QHM(1, beta, rng.Float64()), control.HeavyBall(1, beta)}[seed%4],
			Loss:      spectrum(t, []float64{1, logUniform(rng, smallest, 1), smallest}, nil, 1000), Batch: []int{1000, 1000, 100, 16}[rng.IntN(4)],
			Delta1: logUniform(rng, 0.3, 3) * math.Sqrt(smallest) / 2, Delta2: float64(rng.IntN(2)) * logUniform(rng, 1e-4, 0.05), FirstOrder: rng.IntN(3) == 0,
		}
		settings := certify.Settings{Method: certify.MethodEstimate, Tol: 1e-4}
		tuned := tune(t, p, settings)
		ranges, inside := 0, false
		for lr := 1e-8; lr < 1e4; lr *= 1.01 {
			p.Optimizer.LR = lr
			converges := certify.Reaches(t, p, 0)
			if converges && !inside {
				ranges++
			}
			if inside = converges; converges && (lr > tuned.MaxLR*(1+1e-4) || certify.Reaches(t, p, tuned.Gap*(1+3e-4))) {
				t.Errorf("seed %d: lr %v beats %s", seed, lr, tuned)
				break
			}
		}
		if ranges > 1 {
			split++
		}
	}
	if t.Logf("%d problems had separate ranges", split); split == 0 {
		t.Error("that tests nothing")
	}
}

func TestBinsHideNoDivergence(t *testing.T) {
	own := spectrum(t, []float64{1, 0.99, 0.001}, []float64{1, 400, 1}, 2000)
	binned, err := own.Binned(10)
	if err != nil {
		t.Fatal(err)
	}
	p := certify.Problem{Optimizer: control.GD(1), Loss: binned, Batch: 8}
	tuned, exact := tune(t, p, certify.Settings{}), tune(t, certify.Problem{Optimizer: p.Optimizer, Loss: own, Batch: 8}, certify.Settings{})
	p.Optimizer.LR = tuned.LR
	if r := rate(t, certify.Problem{Optimizer: p.Optimizer, Loss: own, Batch: 8}, certify.Settings{}); r.Gap < 0.99*exact.Gap || tuned.MaxLR > exact.MaxLR*(1+1e-6) {
		t.Errorf("bins gave %s\nwhich on the spectrum is %s", tuned, r)
	}
	p.Optimizer.LR = 1.2 * exact.MaxLR
	if r := rate(t, p, certify.Settings{}); r.Status != certify.Unstable {
		t.Errorf("above the spectrum's own edge: %s", r)
	}
	if choice, err := certify.Design(t.Context(), p, 0, certify.Settings{Tol: 1e-2}); err != nil {
		t.Error(err)
	} else if r := rate(t, certify.Problem{Optimizer: choice.Model.Optimizer, Loss: own, Batch: 8}, certify.Settings{}); !r.Converges() {
		t.Errorf("the design on bins is, on the spectrum, %s", r)
	}
}

func TestTuneWithoutAnAnswer(t *testing.T) {
	for want, p := range map[certify.Status]certify.Problem{
		certify.Unstable:      {Optimizer: control.HeavyBall(0, 1.01), Loss: certify.PaperModel()},
		certify.NoCertificate: {Optimizer: control.GD(0), Loss: certify.PaperModel(), Delta1: 1.1},
	} {
		if tuned := tune(t, p, certify.Settings{}); tuned.Status != want || tuned.LR != 0 || tuned.MaxLR != 0 {
			t.Errorf("want %s: %s", want, tuned)
		}
	}
}

func TestSweep(t *testing.T) {
	p := certify.Problem{Optimizer: control.HeavyBall(0.1, 0.9), Loss: certify.PaperModel()}
	axes := []certify.Axis{certify.LogAxis(certify.Batch, 1, 100, 3), {Parameter: certify.Delta1, Values: []float64{0, 0.01}}}
	var reported []int
	grid, err := certify.Sweep(t.Context(), p, certify.Settings{Progress: func(done, total int) { reported = append(reported, done, total) }}, axes...)
	if err != nil {
		t.Fatal(err)
	}
	p.Batch, p.Delta1 = 10, 0.01
	want := rate(t, p, certify.Settings{})
	want.Certificate = nil
	if diff := cmp.Diff(want, grid.At(1, 1).Result) + cmp.Diff([]int{1, 6, 2, 6, 3, 6, 4, 6, 5, 6, 6, 6}, reported); diff != "" {
		t.Error(diff)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err = certify.SweepTuned(ctx, p, certify.Settings{Progress: func(int, int) { cancel() }}, axes...); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled sweep returned %v", err)
	}
	for _, bad := range []certify.Axis{{Parameter: "beta", Values: []float64{1}}, {Parameter: certify.LR}, {Parameter: certify.Batch, Values: []float64{1.5}}, certify.LogAxis(certify.LR, -1, 1, 3)} {
		if _, err = certify.Sweep(t.Context(), p, certify.Settings{}, bad); !errors.Is(err, fault.ErrInput) {
			t.Errorf("axis %v gave %v", bad, err)
		}
	}
}
