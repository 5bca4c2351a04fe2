package certify_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

func smoothRate(t testing.TB, o control.Optimizer, m, l float64, history int, sensitivity bool) *certify.Result {
	t.Helper()
	loss, err := certify.SmoothWithHistory(m, l, history)
	if err != nil {
		t.Fatal(err)
	}
	r, err := certify.Rate(t.Context(), certify.Problem{Optimizer: o, Loss: loss, Sensitivity: sensitivity}, certify.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestSmoothStandardTunings(t *testing.T) {
	for _, kappa := range []float64{1, 1 + 1e-9, 1.01, 2, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8} {
		for _, m := range []float64{1, 3e-20, 7e15} {
			for _, kind := range []control.Kind{control.KindGD, control.KindNesterov, control.KindTripleMomentum} {
				for _, digits := range []int{6, 16, 17} {
					o, _ := control.Standard(kind, m, m*kappa)
					o.LR, o.Momentum = round.Nearest(o.LR, digits), round.Nearest(o.Momentum, digits)
					r := smoothRate(t, o, m, m*kappa, 1, false)
					want := 0.0
					switch {
					case kind == control.KindGD:
						want = min(o.LR*m, 2-o.LR*m, -math.FMA(o.LR, m*kappa, -2))
					case kind == control.KindTripleMomentum && digits > 6:
						want = 1 / math.Sqrt(kappa)
					}
					if r.Status == certify.Unstable && digits == 6 && want <= 0 && kappa >= 1e6 {
						continue // Rounding took it over the edge.
					}
					if r.Status != certify.Certified || r.Reason != "" || r.Gap > r.Ceiling || want > 0 && !(r.Gap <= want*(1+1e-12) && r.Gap >= want*(1-1e-6)) {
						t.Errorf("κ %g, m %g, %s: %s %v, want %v; %s", kappa, m, o, r.Status, r.Gap, want, r.Reason)
					}
				}
			}
		}
	}
}

// randomOptimizer draws settings near those that pay on [m, l]. One in five has a third state, a filter on the gradient.
func randomOptimizer(rng *rand.Rand, m, l float64) control.Optimizer {
	beta := 1 - math.Pow(m/l, 0.6*rng.Float64())*rng.Float64()
	lr := 2.2 / l * math.Pow(10, -2*rng.Float64()*rng.Float64())
	switch rng.IntN(5) {
	case 0:
		return control.HeavyBall(lr*(1-beta), beta)
	case 1:
		return control.Nesterov(lr, beta)
	case 2:
		return control.QHM(lr, beta, rng.Float64())
	case 3:
		return control.Lookahead(lr, beta, 2*rng.Float64())
	}
	keep := rng.Float64() / 2
	return control.Optimizer{Kind: control.KindCustom, LR: lr / 2, System: control.Realization{
		A: []float64{1, beta, keep, 0, beta, keep, 0, 0, keep}, B: []float64{keep - 1, keep - 1, keep - 1}, C: []float64{1, beta, 0},
	}}
}

// lastDistance runs o on a function of one variable whose curvature jumps between m and l at every scale.
func lastDistance(rng *rand.Rand, o control.Optimizer, m, l float64, steps int) float64 {
	ratio, phase := 1.1+3*rng.Float64(), rng.Float64()
	gradient := func(x float64) float64 {
		if x == 0 {
			return 0
		}
		// The curvature is l on [s, s·ratio) and m on [s·ratio, s·ratio²), for s = ratio^(2i + phase).
		size := math.Abs(x)
		s := math.Pow(ratio, 2*math.Floor((math.Log(size)/math.Log(ratio)-phase)/2)+phase)
		return math.Copysign(m*size+(l-m)*(s/(ratio+1)+min(size, s*ratio)-s), x)
	}
	system, _ := o.Realize()
	k := system.Order()
	state, next := make([]float64, k), make([]float64, k)
	state[0] = 1
	for range steps {
		g := gradient(floats.Dot(system.C, state))
		for i := range k {
			next[i] = floats.Dot(system.A[i*k:(i+1)*k], state) + system.B[i]*g
		}
		state, next = next, state
	}
	return math.Abs(state[0])
}

func TestSmoothCampaign(t *testing.T) {
	rng, seen := rand.New(rand.NewPCG(8, 2)), map[certify.Status]int{}
	for range 600 {
		m := math.Pow(10, 20*rng.Float64()-10)
		l := m * math.Pow(10, 8*rng.Float64()*rng.Float64())
		o, history := randomOptimizer(rng, m, l), []int{0, 1, 1, 1, 2, 3}[rng.IntN(6)]
		r := smoothRate(t, o, m, l, history, false)
		seen[r.Status]++
		if r.Status == certify.Undecided || r.Status == certify.Certified && (r.Reason != "" || r.Gap > r.Ceiling) {
			t.Errorf("κ %g, history %d, %s: %s, gap %v, ceiling %v; %s", l/m, history, o, r.Status, r.Gap, r.Ceiling, r.Reason)
		}
		if err := r.Witness.Check(); err != nil {
			t.Errorf("%s\nthe witness is rejected: %v", r, err)
		}
		if w := r.Witness; w.Cycle != nil {
			run, err := w.Replay(t.Context(), min(w.Steps(), 300))
			if err != nil || math.Abs(run.Gap-w.Gap) > 1e-4*math.Abs(w.Gap)+1e-12 {
				t.Errorf("%s\nthe replay has gap %v, error %v", r, run.Gap, err)
			}
		}
		if r.Status == certify.Certified && r.Gap > 0.02 && r.Gap < 0.9 {
			steps := int(-200 / math.Log1p(-r.Gap))
			if end := lastDistance(rng, o, m, l, steps); !(math.Log(end) < -190) {
				t.Errorf("%s\nafter %d steps the distance is %v, far above e⁻²⁰⁰", r, steps, end)
			}
		}
	}
	t.Log(seen)
	if seen[certify.Certified] < 100 || seen[certify.Unstable] < 10 {
		t.Errorf("the campaign is lopsided: %v", seen)
	}
}

func BenchmarkSmooth(b *testing.B) {
	for _, kind := range []control.Kind{control.KindGD, control.KindNesterov, control.KindTripleMomentum} {
		b.Run(string(kind), func(b *testing.B) {
			o, _ := control.Standard(kind, 1, 100)
			for b.Loop() {
				smoothRate(b, o, 1, 100, 1, false)
			}
		})
	}
}
