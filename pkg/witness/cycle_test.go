package witness_test

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/witness"
)

func findSmooth(t testing.TB, kind control.Kind, l, proved float64) *witness.Witness {
	t.Helper()
	o, _ := control.Standard(kind, 1, l)
	w, err := witness.FindSmooth(o, 1, l, proved)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func savedCycle(t testing.TB) []byte {
	t.Helper()
	text, err := json.Marshal(findSmooth(t, control.KindHeavyBall, 25, 0))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestCyclesReplayOnAFunctionOfTheClass(t *testing.T) {
	outward, err := witness.Read(bytes.NewReader(savedCycle(t)))
	if err != nil || !outward.Diverges() || outward.Period() != 3 {
		t.Fatalf("heavy ball's witness is %v, error %v", outward, err)
	}
	closed := *outward
	closed.Gap = 0
	inward := findSmooth(t, control.KindNesterov, 100, 0.072)
	if inward.Gap < 1-0.92793311096382285 || inward.Gap > 0.073 {
		t.Errorf("Nesterov's spiral has gap %v", inward.Gap)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for _, w := range []*witness.Witness{outward, &closed, inward} {
		run, err := w.Replay(t.Context(), 200)
		if err != nil || w.Check() != nil || math.Abs(run.Gap-w.Gap) > 1e-9 {
			t.Fatalf("%s: replayed %+v, errors %v and %v", w, run, err, w.Check())
		}
		f, _ := w.Function(200)
		if value, g := f.At(0, 0); value != 0 || g != [2]float64{} {
			t.Errorf("%s: the origin is not the minimiser", w)
		}
		for range 500 { // Every function value lies between the two parabolas through any other point.
			x, y, size := rng.NormFloat64(), rng.NormFloat64(), math.Pow(10, -2*rng.Float64())
			dx, dy := size*rng.NormFloat64(), size*rng.NormFloat64()
			from, g := f.At(x, y)
			to, _ := f.At(x+dx, y+dy)
			if curvature := 2 * (to - from - g[0]*dx - g[1]*dy) / (dx*dx + dy*dy); curvature < 1-1e-5 || curvature > w.Cycle.Lipschitz+1e-5 {
				t.Fatalf("%s: curvature %v at (%v, %v)", w, curvature, x, y)
			}
		}
	}
}

// Polyak's tuning is known to converge up to L/m = 9 + 4√5, and to cycle just beyond.
func TestHeavyBallCyclesFromTheKnownConditionNumber(t *testing.T) {
	for l, want := range map[float64]bool{17.9: false, 18: true, 1e4: true, 1e8: true} {
		if w := findSmooth(t, control.KindHeavyBall, l, 0); w.Diverges() != want {
			t.Errorf("L = %v: gap %v", l, w.Gap)
		}
	}
}

func TestFalseCyclesAreRefused(t *testing.T) {
	for name, change := range map[string]func(*witness.Witness){
		"faster growth":    func(w *witness.Witness) { w.Gap *= 1.01 },
		"smaller class":    func(w *witness.Witness) { w.Cycle.Lipschitz = 20 },
		"another period":   func(w *witness.Witness) { w.Cycle.Period = 9 },
		"no turns":         func(w *witness.Witness) { w.Cycle.Turns = 0 },
		"endless period":   func(w *witness.Witness) { w.Cycle.Period = math.MaxInt },
		"with eigenvalues": func(w *witness.Witness) { w.Eigenvalues = []float64{1} },
		"no gradient":      func(w *witness.Witness) { w.Optimizer.B = []float64{0, 0} },
	} {
		w := findSmooth(t, control.KindHeavyBall, 25, 0)
		if change(w); w.Check() == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
