package certify_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

func design(t testing.TB, p certify.Problem, maxRisk float64, s certify.Settings) *certify.Choice {
	t.Helper()
	c, err := certify.Design(t.Context(), p, maxRisk, s)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestDesignRecoversPolyak(t *testing.T) {
	for _, kappa := range []float64{1.5, 25, 1e3, 1e6, 1e10} {
		c := design(t, certify.Problem{Loss: spectrum(t, []float64{3, 3 / math.Sqrt(kappa), 3 / kappa}, nil, 0)}, 0, certify.Settings{})
		wantGap(t, c.Result, 2/(math.Sqrt(kappa)+1), 2e-6, 0)
		wantGap(t, c.Nesterov, 2/math.Sqrt(3*kappa+1), 2e-6, 0)
	}
}

func TestDesignBeatsTuning(t *testing.T) {
	for seed := range uint64(*campaignSize / 75) {
		p := randomProblem(t, seed)
		c := design(t, p, 0, certify.Settings{Tol: 1e-4})
		for _, beta := range []float64{0, 0.5, 0.9, 0.99, 0.999, 0.9999} {
			for _, p.Optimizer = range []control.Optimizer{control.HeavyBall(1, beta), control.Nesterov(1, beta), control.Lookahead(1, beta, 0.5/(1-beta))} {
				if tuned := tune(t, p, certify.Settings{Tol: 1e-3}); tuned.Gap > c.Gap*(1+2e-4) {
					t.Errorf("seed %d: tuning gives %s\nbut the design is %s", seed, tuned, c)
				}
			}
		}
	}
}

// Such data is searched through a relaxation, which at first misses the long rows that set the edge.
func TestDesignOnLargeDataBeatsTuning(t *testing.T) {
	rng, x := rand.New(rand.NewPCG(1, 2)), mat.NewDense(2000, 40, nil)
	for i := range 2000 {
		length := math.Exp(rng.NormFloat64())
		for j := range 40 {
			x.Set(i, j, length*rng.NormFloat64()/float64(j+1))
		}
	}
	loss, err := certify.Data(t.Context(), x)
	if err != nil {
		t.Fatal(err)
	}
	p, s := certify.Problem{Loss: loss, Batch: 8}, certify.Settings{Tol: 1e-3, Method: certify.MethodEstimate}
	c := design(t, p, 0, s)
	for _, r := range []*certify.Result{c.HeavyBall, c.Nesterov, c.Result} {
		for _, change := range []float64{0.3, 0.8, 1, 1.25, 3} {
			p.Optimizer = r.Model.Optimizer
			p.Optimizer.Momentum = max(1-change*(1-p.Optimizer.Momentum), 0)
			if tuned := tune(t, p, s); tuned.Gap > r.Gap*(1+2e-3) {
				t.Errorf("tuning gives %s\nbut the design is %s", tuned, r)
			}
		}
	}
}

func TestTradeoff(t *testing.T) {
	for _, delta := range []float64{0, 0.02} {
		p := certify.Problem{Loss: spectrum(t, []float64{1, 0.01}, []float64{1, 20}, 500), Batch: 10, Delta1: delta, LabelNoise: 2}
		front, err := certify.Tradeoff(t.Context(), p, certify.Settings{Tol: 1e-2})
		if err != nil || len(front.Choices) < 5 {
			t.Fatal(front, err)
		}
		for i, c := range front.Choices[1:] {
			for _, r := range []*certify.Result{c.Result, c.HeavyBall, c.Nesterov} {
				if r.Status != certify.Certified || r.Risk.Value > c.MaxRisk || r.Gap > c.Gap || r.Gap > front.Choices[i].Gap {
					t.Errorf("under the cap %v: %s\nin\n%s", c.MaxRisk, r, front)
				}
			}
			if c.Risk.Value < 0.9*c.MaxRisk {
				t.Errorf("the cap %v is not used up: %s", c.MaxRisk, c)
			}
		}
	}
}

func TestDesignIgnoresThreads(t *testing.T) {
	p := certify.Problem{Loss: certify.PaperModel(), Batch: 20}
	if diff := cmp.Diff(design(t, p, 0, certify.Settings{Threads: 1, Tol: 1e-2}), design(t, p, 0, certify.Settings{Threads: 3, Tol: 1e-2})); diff != "" {
		t.Error(diff)
	}
}

func TestDesignWithoutAnAnswer(t *testing.T) {
	p := certify.Problem{Loss: certify.PaperModel(), Delta1: 1.5}
	if c := design(t, p, 0, certify.Settings{}); c.Status != certify.NoCertificate {
		t.Errorf("%s", c)
	}
	for _, maxRisk := range []float64{-1, math.NaN(), 1} { // The last lacks label noise.
		if _, err := certify.Design(t.Context(), p, maxRisk, certify.Settings{}); !errors.Is(err, fault.ErrInput) {
			t.Errorf("the cap %v gave %v", maxRisk, err)
		}
	}
}

func BenchmarkDesign(b *testing.B) {
	for _, c := range referenceCases(b, "rates.json")[8:14] {
		b.Run(c.Name, func(b *testing.B) {
			for b.Loop() {
				design(b, c.problem(b), 0, certify.Settings{})
			}
		})
	}
}
