package witness_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/witness"
)

func find(t testing.TB, o control.Optimizer, eigenvalues []float64, delta1, delta2 float64) *witness.Witness {
	t.Helper()
	return findWith(t, witness.Find, o, eigenvalues, delta1, delta2)
}

func firstOrder(t testing.TB, o control.Optimizer, eigenvalues []float64, delta1, delta2 float64) *witness.Witness {
	t.Helper()
	return findWith(t, witness.FindFirstOrder, o, eigenvalues, delta1, delta2)
}

func findWith(t testing.TB, find func(control.Optimizer, []float64, float64, float64) (*witness.Witness, error),
	o control.Optimizer, eigenvalues []float64, delta1, delta2 float64,
) *witness.Witness {
	t.Helper()
	w, err := find(o, eigenvalues, delta1, delta2)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestClosedForms(t *testing.T) {
	// A square wave at twice a lightly damped frequency ω takes ω·δ/π from the gap.
	const lr, beta = 1e-4, 0.9999
	resonance := 1 - math.Sqrt(beta) - math.Sqrt(lr)*0.1/math.Pi
	// N couples curvatures 1 and h into the matrix [1, δ(1 + h); δ(1 + h), h].
	const h, delta = 1e-4, 0.05
	coupled := 0.5 * (1 + h - math.Hypot(1-h, 2*delta*(1+h))) / 2
	for name, c := range map[string]struct {
		w         *witness.Witness
		want, tol float64
	}{
		"the worst mode":        {find(t, control.GD(0.19), []float64{1, 10}, 0, 0), 0.1, 1e-12},
		"critical damping":      {find(t, control.HeavyBall(0.25, 0.25), []float64{1}, 0, 0), 0.5, 1e-12},
		"a tiny gap":            {firstOrder(t, control.GD(1e-18), []float64{1}, 0.5, 0), 5e-19, 1e-10},
		"a weaker mode":         {firstOrder(t, control.GD(0.1), []float64{1}, 0.2, 0.1), 0.06, 1e-12},
		"a weaker Jacobian":     {find(t, control.GD(0.1), []float64{1}, 0.2, 0.1), 0.1 * 0.81 * 0.81, 1e-12},
		"no negative curvature": {find(t, control.GD(0.5), []float64{h, 1}, 0, delta), 0.5 * h * 0.95 * 0.95, 1e-3},
		"a complex gain":        {firstOrder(t, control.HeavyBall(0.3, 0.9), []float64{1, 1}, 0.15, 0), 0.00853, 0.01},
		"a resonance":           {find(t, control.HeavyBall(lr, beta), []float64{1}, 0.1, 0), resonance, 0.01},
		"two coupled modes":     {firstOrder(t, control.GD(0.5), []float64{h, 1}, 0, delta), coupled, 0.01},
	} {
		if math.Abs(c.w.Gap/c.want-1) > c.tol {
			t.Errorf("%s: %s has gap %v, want %v", name, c.w, c.w.Gap, c.want)
		}
	}
}

func TestReplayShowsTheGap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	periodic := 0
	for range 40 {
		beta := 1 - math.Pow(10, -2*rng.Float64())
		o := control.Lookahead(math.Pow(10, -2*rng.Float64()), beta, beta*rng.Float64())
		w := find(t, o, []float64{0.01 + 0.3*rng.Float64(), 1}, 0.3*rng.Float64(), 0.05*rng.Float64())
		run, err := w.Replay(t.Context(), 100*w.Steps())
		if err != nil || w.Check() != nil {
			t.Fatal(err, w.Check())
		}
		if math.Abs(run.Gap/w.Gap-1) > 0.01 {
			t.Errorf("%s claims gap %v, but its replay has %v", w, w.Gap, run.Gap)
		}
		if len(w.Phases) > 1 {
			periodic++
		}
	}
	if periodic < 5 {
		t.Errorf("only %d witnesses were periodic", periodic)
	}
}

func saved(t testing.TB) []byte {
	text, err := json.Marshal(find(t, control.HeavyBall(0.1, 0.99), []float64{1, 0.5}, 0.2, 0.01))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestFalseWitnessesAreRefused(t *testing.T) {
	for name, tamper := range map[string]func(*witness.Witness){
		"":                 func(*witness.Witness) {},
		"a lower gap":      func(w *witness.Witness) { w.Gap -= 1e-9 },
		"a smaller δ₁":     func(w *witness.Witness) { w.Delta1 *= 0.999 },
		"a smaller δ₂":     func(w *witness.Witness) { w.Delta2 *= 0.999 },
		"off resonance":    func(w *witness.Witness) { w.Runs = []float64{1, 1} },
		"another version":  func(w *witness.Witness) { w.Version++ },
		"a missing matrix": func(w *witness.Witness) { w.Phases[0].N = nil },
	} {
		w, err := witness.Read(bytes.NewReader(saved(t)))
		if err != nil {
			t.Fatal(err)
		}
		if tamper(w); (w.Check() == nil) != (name == "") {
			t.Errorf("with %q, Check gives %v", name, w.Check())
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(saved(f))
	f.Add(savedCycle(f))
	text, _ := json.Marshal(noisy(f, control.GD(0.1), []float64{1, 0.5}, 0.1, 0.1, witness.Noise{Samples: 9, Batch: 2, Weaken: true, Counts: []float64{1, 2}}))
	f.Add(text)
	f.Fuzz(func(t *testing.T, text []byte) {
		w, err := witness.Read(bytes.NewReader(text))
		if err != nil {
			return
		}
		if w.Check() != nil && w.Cycle != nil || w.NeedsData() { // A false cycle has no function to run on.
			return
		}
		if _, err := w.Replay(t.Context(), 5); err != nil {
			t.Errorf("a witness that was read does not replay: %v", err)
		}
	})
}

func Example() {
	w, err := witness.Find(control.HeavyBall(0.1, 0.99), []float64{1}, 0.2, 0)
	if err != nil {
		log.Fatal(err)
	}
	run, err := w.Replay(context.Background(), 10000)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\ngap %.4f, replayed %.4f\n", w, w.Gap, run.Gap)
	// Output:
	// the mode with eigenvalue 1 under a perturbation that flips every 4.917 steps
	// gap -0.0154, replayed -0.0154
}
