package smooth

import (
	"math"
	"testing"

	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/control"
)

func TestKnownRatesAreLocatedAndProved(t *testing.T) {
	for _, kappa := range []float64{2, 100, 1e6} {
		for kind, want := range map[control.Kind]float64{control.KindGD: 2 / (kappa + 1), control.KindTripleMomentum: 1 / math.Sqrt(kappa)} {
			o, _ := control.Standard(kind, 1, kappa)
			r, _ := o.Realize()
			m := (&Model{1, kappa, 1})
			c := m.newCircle(r)
			got := c.best(t.Context(), min(1, 3*want), 1e-8)
			if math.Abs(got/want-1) > 1e-6 {
				t.Errorf("%v: the gap is %v, want %v", o, got, want)
			}
			if c.margin(t.Context(), 1.001*want) > 0 || !(c.margin(t.Context(), 0.999*want) > 0) {
				t.Fatalf("%v: the margin does not change sign at the rate", o)
			}
			l := m.lift(r, 0.999*want, false)
			at, found := l.anchor(c.weights())
			if _, strict := l.factor(at); !found || !strict {
				t.Errorf("%v: the inequality does not hold", o)
			}
		}
	}
}

// Lessard, Recht and Packard give a function of this class on which heavy ball cycles.
func TestACyclingMethodHasNoRate(t *testing.T) {
	o, _ := control.Standard(control.KindHeavyBall, 1, 25)
	r, _ := o.Realize()
	for history := range 4 {
		if gap := (&Model{1, 25, history}).newCircle(r).best(t.Context(), 1.0/3, 1e-6); gap != 0 {
			t.Errorf("history %d: the gap is %v", history, gap)
		}
	}
}

func TestGameHasItsKnownValue(t *testing.T) {
	var g game
	// The rows give 1.5p − 0.5, 0.5 − p and 1 − p/2 when the first column has the share p.
	value := g.solve(dd.VectorOf([]float64{1, -0.5, -0.5, 0.5, 0.5, 1}), 2)
	if math.Abs(value-0.1) > 1e-16 || math.Abs(g.mixture[0].Hi-0.4) > 1e-16 || !g.binding[0] || !g.binding[1] || g.binding[2] {
		t.Errorf("got the value %v, the mixture %v and the binding rows %v", value, g.mixture, g.binding)
	}
}
