package certificate

import (
	"context"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
)

// documentedModes is the example of a proof by modes in the manual.
func documentedModes(t *testing.T) *Certificate {
	t.Helper()
	c, err := Read(strings.NewReader(`{
  "format": "optcert-certificate", "version": 2, "gap": 0.35,
  "problem": {
    "optimizer": {"A": [[1]], "B": [-0.5], "C": [1]},
    "noise": "rows", "data": [[1], [1], [-1], [1]], "outputs": 1, "subspace": [[1]], "scales": [1],
    "samples": 4, "batch": 2, "delta1": 0.2, "delta2": 0, "jacobian_set": true
  },
  "proof": {
    "multipliers": [0, 0, 0],
    "modes": {"bases": [[1]], "P": [[1]], "M": {"forward": 3, "backward": 3, "tie": 0, "peak": 0.26, "young": 0.1}}
  }
}`))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// On that data the curvature h is from (1 − δ₁/2)² to (1 + δ₁/2)², and ρ² = (1 − lr·h)² + c·(lr·h)².
func TestModesNeverBeatTheClosedForm(t *testing.T) {
	c, accepted := documentedModes(t), 0
	if err := Check(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	g, p, m := newGenerator(1, 4), &c.Problem, &c.Proof.Modes.M
	for range 3000 {
		lr := 1.5 * g.Float64()
		p.Optimizer.B[0], p.Delta1, p.Batch = -lr, 0.4*g.Float64(), float64(1+g.IntN(4))
		worst := 0.0
		for _, stretch := range []float64{1 - p.Delta1/2, 1 + p.Delta1/2} {
			h := stretch * stretch
			worst = max(worst, math.Hypot(1-lr*h, lr*h*math.Sqrt(1/p.Batch-0.25)))
		}
		// Most claims are false by a little, and come with multipliers that are about right.
		c.Gap = min(1-worst+0.06*(g.Float64()-0.5), 1)
		size := 2 * lr * max(math.Abs(1-lr), 0.2) / p.Delta1
		*m = Factor{Forward: size * (0.5 + g.Float64()), Backward: size * (0.5 + g.Float64()), Tie: g.NormFloat64() / 4, Peak: lr * lr * (0.5 + g.Float64()), Young: p.Delta1 / 2}
		if c.Gap > 0 && Check(t.Context(), c) == nil {
			if accepted++; c.Gap > 1-worst {
				t.Fatalf("accepted gap %v where the truth is %v: %+v", c.Gap, 1-worst, p)
			}
		}
	}
	if accepted < 50 {
		t.Errorf("only %d proofs were accepted, so the test shows little", accepted)
	}
}

func TestModesRefuseNumbersThatAreNotFinite(t *testing.T) {
	c := documentedModes(t)
	eachNumber(reflect.ValueOf(c), "", func(path string, x *float64) {
		was := *x
		for _, *x = range []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64} {
			if err := Check(t.Context(), c); err == nil {
				t.Errorf("accepted %s = %v", path, *x)
			}
		}
		*x = was
	})
}

func TestMalformedModes(t *testing.T) {
	for want, change := range map[string]func(*Certificate){
		"need a subspace":       func(c *Certificate) { c.Problem.Subspace = nil },
		"must have modes":       func(c *Certificate) { c.Proof.Modes = nil },
		"takes no blocks":       func(c *Certificate) { c.Proof.Blocks = []Block{{}} },
		"takes no N":            func(c *Certificate) { c.Proof.Modes.N.Young = 1 },
		"young is 0":            func(c *Certificate) { c.Problem.Delta2 = 0.1 },
		"forward is -1":         func(c *Certificate) { c.Proof.Modes.M.Forward = -1 },
		"a row of P":            func(c *Certificate) { c.Proof.Modes.P[0] = nil },
		"basis 1 is singular":   func(c *Certificate) { c.Proof.Modes.Bases[0][0] = 0 },
		"positive definite":     func(c *Certificate) { c.Proof.Modes.P[0][0] = -1 },
		"scale 1 is 0":          func(c *Certificate) { c.Problem.Scales[0] = 0 },
		"singular vectors":      func(c *Certificate) { c.Problem.Scales[0] = 1.1 },
		"takes no jacobian_set": func(c *Certificate) { c.Problem.Scales = nil },
		"takes no modes":        func(c *Certificate) { c.Problem.Scales, c.Problem.JacobianSet = nil, false },
	} {
		c := documentedModes(t)
		change(c)
		if err := Check(t.Context(), c); !errors.Is(err, ErrRejected) || !strings.Contains(err.Error(), want) {
			t.Errorf("error is %v, want one with %q", err, want)
		}
	}
}

// Scales that are a little off are the checker's to account for, as a larger M.
func TestModesCountWrongScales(t *testing.T) {
	c := documentedModes(t)
	edge(t, c, &c.Gap, 1)
	c.Problem.Data = [][]float64{{0.999}, {0.999}, {0.999}, {0.999}}
	if err := Check(t.Context(), c); !errors.Is(err, ErrRejected) {
		t.Errorf("the tightest gap of other data gave %v", err)
	}
	if c.Gap -= 0.02; Check(t.Context(), c) != nil {
		t.Error("a smaller gap was refused")
	}
}

func TestModesCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Check(ctx, documentedModes(t)); !errors.Is(err, context.Canceled) {
		t.Errorf("error is %v", err)
	}
}

func TestModesAskForTheirMemory(t *testing.T) {
	for limit, want := range map[float64]error{10: ErrTooLarge, 1000: nil} {
		k := Checker{Afford: func(numbers float64, _ string) error {
			if numbers > limit {
				return errors.New("no room")
			}
			return nil
		}}
		if err := k.Check(t.Context(), documentedModes(t)); !errors.Is(err, want) {
			t.Errorf("with room for %v numbers, error is %v", limit, err)
		}
	}
}
