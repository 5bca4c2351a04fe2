package certify_test

import (
	"context"
	"errors"
	"math"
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
