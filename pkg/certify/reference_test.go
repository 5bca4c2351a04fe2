package certify_test

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

// referenceCase is an answer that was computed independently, in high precision.
type referenceCase struct {
	Name                         string
	Optimizer                    control.Kind
	LR, Momentum, Delta1, Delta2 float64
	Batch, Samples               int
	Eigenvalues, Counts          []float64
	X                            [][]float64
	Gap                          float64
	MaxLR                        float64 `json:"max_lr"`
}

func referenceCases(t testing.TB, file string) []referenceCase {
	t.Helper()
	text, err := os.ReadFile("testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	var all struct{ Cases []referenceCase }
	if err := json.Unmarshal(text, &all); err != nil || len(all.Cases) == 0 {
		t.Fatalf("%s has no cases: %v", file, err)
	}
	return all.Cases
}

func (c referenceCase) problem(t testing.TB) certify.Problem {
	t.Helper()
	p := certify.Problem{Optimizer: control.Optimizer{Kind: c.Optimizer, LR: c.LR, Momentum: c.Momentum}, Batch: c.Batch, Delta1: c.Delta1, Delta2: c.Delta2, FirstOrder: true}
	if c.X == nil {
		p.Loss = spectrum(t, c.Eigenvalues, c.Counts, c.Samples)
		return p
	}
	x := mat.NewDense(len(c.X), len(c.X[0]), nil)
	for i, row := range c.X {
		x.SetRow(i, row)
	}
	var err error
	if p.Loss, err = certify.Data(t.Context(), x); err != nil {
		t.Fatal(err)
	}
	return p
}

func spectrum(t testing.TB, values, counts []float64, samples int) *certify.Loss {
	t.Helper()
	loss, err := certify.Spectrum(values, counts, samples)
	if err != nil {
		t.Fatal(err)
	}
	return loss
}

func rate(t testing.TB, p certify.Problem, s certify.Settings) *certify.Result {
	t.Helper()
	r, err := certify.Rate(t.Context(), p, s)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// wantGap checks that r is certified, at most tol below want, and above it by
// no more than want's own error.
func wantGap(t *testing.T, r *certify.Result, want, tol, uncertainty float64) {
	t.Helper()
	if r.Status != certify.Certified || r.Gap > want*(1+uncertainty) || r.Gap < want*(1-tol-uncertainty) {
		t.Errorf("got %s with gap %v (%.3g off), want %v: %s", r.Status, r.Gap, r.Gap/want-1, want, r.Reason)
	}
}

func TestReferenceRates(t *testing.T) {
	for _, c := range referenceCases(t, "rates.json") {
		t.Run(c.Name, func(t *testing.T) {
			p := c.problem(t)
			switch {
			case c.Gap < 0:
				r := rate(t, p, certify.Settings{})
				if r.Status != certify.Unstable || r.Certificate != nil {
					t.Errorf("got %s, want unstable", r.Status)
				}
				if c.Delta1+c.Delta2 == 0 && math.Abs(r.Gap/c.Gap-1) > 1e-6 {
					t.Errorf("gap is %v, want %v", r.Gap, c.Gap)
				}
			case c.Delta1+c.Delta2 > 0:
				wantGap(t, rate(t, p, certify.Settings{}), c.Gap, 1e-6, 2e-8)
			default:
				for _, method := range []certify.Method{certify.MethodAuto, certify.MethodSDP} {
					wantGap(t, rate(t, p, certify.Settings{Method: method}), c.Gap, 1e-6, 0)
					wantGap(t, rate(t, p, certify.Settings{Method: method, Tol: 1e-12}), c.Gap, 1e-12, 1e-12)
				}
			}
		})
	}
}

func TestReferenceData(t *testing.T) {
	for _, c := range referenceCases(t, "data-rates.json") {
		p := c.problem(t)
		wantGap(t, rate(t, p, certify.Settings{}), c.Gap, 1e-6, 2e-8)
		wantGap(t, rate(t, p, certify.Settings{Method: certify.MethodSDP}), c.Gap, 1e-6, 2e-8)
		tuned, err := certify.Tune(t.Context(), p, certify.Settings{})
		if err != nil {
			t.Fatal(err)
		}
		if math.Abs(tuned.MaxLR/c.MaxLR-1) > 1e-6 || tuned.Status != certify.Certified || tuned.Gap < c.Gap*(1-1e-6) {
			t.Errorf("tuned to %v; want an edge at %v and a gap of at least %v", tuned, c.MaxLR, c.Gap)
		}
	}
}

func BenchmarkRate(b *testing.B) {
	for _, c := range referenceCases(b, "rates.json")[8:14] {
		b.Run(c.Name, func(b *testing.B) {
			p := c.problem(b)
			for b.Loop() {
				rate(b, p, certify.Settings{})
			}
		})
	}
}

func BenchmarkTune(b *testing.B) {
	for name, batch := range map[string]int{"full": 0, "minibatch": 20} {
		b.Run(name, func(b *testing.B) {
			p := certify.Problem{Optimizer: control.Nesterov(1, 0.99), Loss: certify.PaperModel(), Batch: batch, Delta1: 0.02, Delta2: 0.001}
			for b.Loop() {
				if _, err := certify.Tune(b.Context(), p, certify.Settings{Tol: 1e-3}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
