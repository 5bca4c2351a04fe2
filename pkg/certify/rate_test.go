package certify_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/sdp"
)

func TestTextbookRates(t *testing.T) {
	loss, s := spectrum(t, []float64{1, 7, 25}, nil, 0), math.Sqrt(76)
	for name, c := range map[string]struct {
		optimizer control.Optimizer
		rho       float64
	}{
		"gradient descent": {control.GD(2.0 / 26), 12.0 / 13},
		"momentum 0":       {control.HeavyBall(1.0/25, 0), 0.96},
		"Nesterov":         {control.Nesterov(1.0/25, 2.0/3), 0.8},
		"tuned Nesterov":   {control.Nesterov(4.0/76, (s-2)/(s+2)), 1 - 2/s},
		"Polyak":           {control.HeavyBall(1.0/9, 4.0/9), 2.0 / 3},
		"triple momentum":  {control.TripleMomentum(1.8/25, 0.64/1.2), 0.8},
	} {
		// At critical damping, rounding the settings moves the rate by 1e-8.
		t.Run(name, func(t *testing.T) {
			wantGap(t, rate(t, certify.Problem{Optimizer: c.optimizer, Loss: loss}, certify.Settings{}), 1-c.rho, 1e-6, 2e-7)
		})
	}
}

func TestOneStepConvergence(t *testing.T) {
	for _, o := range []control.Optimizer{control.GD(0.25), control.Nesterov(0.25, 0.9)} {
		p := certify.Problem{Optimizer: o, Loss: spectrum(t, []float64{4}, nil, 0)}
		wantGap(t, rate(t, p, certify.Settings{}), 1, 1e-6, 0)
		wantGap(t, rate(t, p, certify.Settings{Tol: 1e-12}), 1, 1e-12, 0)
	}
}

func TestMarginalStabilityIsNotConvergence(t *testing.T) {
	for _, o := range []control.Optimizer{control.GD(0.5), control.HeavyBall(0.1, 1)} {
		if r := rate(t, certify.Problem{Optimizer: o, Loss: spectrum(t, []float64{4, 1}, nil, 0)}, certify.Settings{}); r.Status != certify.Unstable {
			t.Errorf("%s", r)
		}
	}
}

func TestStatesThatDoNotMatter(t *testing.T) {
	for name, system := range map[string]control.Realization{
		"heavy ball with momentum 0": {A: []float64{1, 0, 1, 0}, B: []float64{-1, 0}, C: []float64{1, 0}},
		"unobserved":                 {A: []float64{1, 0, 0, 0.5}, B: []float64{-1, 1}, C: []float64{1, 0}},
		"undriven":                   {A: []float64{1, 0.25, 0, 0.5}, B: []float64{-1, 0}, C: []float64{1, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, delta := range []float64{0, 0.01} {
				p := certify.Problem{Optimizer: control.GD(0.1), Loss: spectrum(t, []float64{1, 0.1}, []float64{2, 5}, 100), Batch: 4, Delta1: delta, Delta2: delta}
				want := rate(t, p, certify.Settings{Tol: 1e-9}).Gap
				p.Optimizer = control.Optimizer{Kind: control.KindCustom, LR: 0.1, System: system}
				wantGap(t, rate(t, p, certify.Settings{}), want, 1e-6, 1e-9)
				wantGap(t, rate(t, p, certify.Settings{Method: certify.MethodSDP}), want, 1e-6, 1e-9)
			}
		})
	}
}

// A third state that θ never sees must change nothing, though it takes the
// search through its general path in place of the closed forms.
func TestAnyOrderAgreesWithClosedForms(t *testing.T) {
	for seed := range uint64(80) {
		p := randomProblem(t, seed)
		p.LabelNoise = 0
		system, _ := p.Optimizer.Realize()
		if want := rate(t, p, certify.Settings{Tol: 1e-8}); system.Order() == 2 && want.Converges() && want.Gap < 0.9 {
			a, b, c := system.A, system.B, system.C
			p.Optimizer = control.Realization{A: []float64{a[0], a[1], 0, a[2], a[3], 0, 1, 0, 0}, B: []float64{b[0], b[1], 0}, C: []float64{c[0], c[1], 0}}.Optimizer()
			wantGap(t, rate(t, p, certify.Settings{}), want.Gap, 1e-6, 1e-8)
		}
	}
}

// For one mode the best multipliers are known, and the curvature just ranges over h(1 ± (δ₁ + 2δ₂)).
func TestUncertainGradientDescent(t *testing.T) {
	for _, delta := range [][2]float64{{0.3, 0}, {0, 0.1}, {0.2, 0.05}, {1e-300, 1e-300}} {
		p := certify.Problem{Optimizer: control.GD(0.01), Loss: spectrum(t, []float64{3}, nil, 0), Delta1: delta[0], Delta2: delta[1], FirstOrder: true}
		wantGap(t, rate(t, p, certify.Settings{}), 0.03*(1-delta[0]-2*delta[1]), 1e-6, 0)
	}
	p := certify.Problem{Optimizer: control.GD(0.01), Loss: spectrum(t, []float64{1, 1e-4}, nil, 0), Delta2: 0.02, FirstOrder: true}
	if r := rate(t, p, certify.Settings{}); r.Status != certify.Unstable || !r.Witness.Diverges() {
		t.Errorf("δ₂ above 1/√κ gave %s", r)
	}
}

func TestZeroModes(t *testing.T) {
	p := certify.Problem{Optimizer: control.GD(0.5), Loss: spectrum(t, []float64{1, 0, -1e-15, 1e-15}, nil, 0)}
	r := rate(t, p, certify.Settings{})
	wantGap(t, r, 0.5, 1e-6, 0)
	if r.Model.ZeroModes != 3 {
		t.Errorf("%d zero modes are reported, want 3", r.Model.ZeroModes)
	}
	p.Delta2, p.FirstOrder = 0.1, true
	if r = rate(t, p, certify.Settings{}); r.Status != certify.NoCertificate {
		t.Errorf("δ₂ couples the zero modes, but got %s", r)
	}
	p.RangeOnly = true
	r = rate(t, p, certify.Settings{})
	wantGap(t, r, 0.4, 1e-6, 0)
	if !r.Certificate.Problem.RangeOnly || !strings.Contains(r.String(), "range of J") {
		t.Errorf("the restriction is not stated: %s", r)
	}
}

func TestThePapersModelCertifiesADivergingRun(t *testing.T) {
	p := certify.Problem{Optimizer: control.Nesterov(0.3, 0.999), Batch: 100}
	if r := rate(t, p, certify.Settings{}); r.Status != certify.Unstable || math.Abs(r.Gap+1.39e-3) > 1e-5 {
		t.Errorf("the default model gives %s", r)
	}
	p.Loss = certify.PaperModel()
	wantGap(t, rate(t, p, certify.Settings{}), 6.5e-4, 0, 0.01)
}

func TestBinning(t *testing.T) {
	binned, err := certify.PaperSpectrum().Binned(10)
	if err != nil {
		t.Fatal(err)
	}
	_, counts := binned.Eigenvalues()
	if diff := cmp.Diff(referenceCases(t, "rates.json")[0].Counts, counts); diff != "" {
		t.Error(diff)
	}
}

func TestCertificateSurvivesAFileButNotALargerGap(t *testing.T) {
	p := certify.Problem{Optimizer: control.GD(2.0 / 11), Loss: spectrum(t, []float64{1, 10}, nil, 0)}
	var file bytes.Buffer
	if err := certificate.Write(&file, rate(t, p, certify.Settings{Tol: 1e-12}).Certificate); err != nil {
		t.Fatal(err)
	}
	c, err := certificate.Read(&file)
	if err != nil || certificate.Check(t.Context(), c) != nil {
		t.Fatalf("the saved certificate is not accepted: %v", err)
	}
	c.Gap = 2.0/11 + 1e-9
	if err := certificate.Check(t.Context(), c); !errors.Is(err, certificate.ErrRejected) {
		t.Errorf("ρ = 9/11 − 1e-9 gave %v", err)
	}
}

// faulty spoils its first solves, and then works.
type faulty struct {
	spoil func(*sdp.Result) error
	left  atomic.Int64
}

func (*faulty) Name() string { return "faulty" }

func (f *faulty) Solve(ctx context.Context, p *sdp.Problem, s sdp.Settings) (*sdp.Result, error) {
	r, err := nativesdp.Backend{}.Solve(ctx, p, s)
	if err == nil && f.left.Add(-1) >= 0 {
		err = f.spoil(r)
	}
	return r, err
}

func TestFailedProbes(t *testing.T) {
	p := certify.Problem{Optimizer: control.GD(2.0 / 11), Loss: spectrum(t, []float64{1, 10}, nil, 0)}
	fill := func(x float64) func(*sdp.Result) error {
		return func(r *sdp.Result) error {
			for i := range r.X {
				r.X[i] = x
			}
			return nil
		}
	}
	for name, spoil := range map[string]func(*sdp.Result) error{
		"error":         func(*sdp.Result) error { return errors.New("out of tokens") },
		"undecided":     func(r *sdp.Result) error { r.Status = sdp.Undecided; return nil },
		"short":         func(r *sdp.Result) error { r.X = r.X[:1]; return nil },
		"false optimum": fill(-1e6),
		"NaN":           fill(math.NaN()),
	} {
		t.Run(name, func(t *testing.T) {
			backend := &faulty{spoil: spoil}
			s := certify.Settings{Method: certify.MethodSDP, Backend: backend}
			backend.left.Store(1)
			r := rate(t, p, s)
			if wantGap(t, r, 2.0/11, 1e-6, 0); len(r.UndecidedProbes) != 1 || r.Backend != "faulty" {
				t.Errorf("probes %v from backend %q, want one from the faulty one", r.UndecidedProbes, r.Backend)
			}
			backend.left.Store(3)
			if r = rate(t, p, s); r.Status != certify.Certified || r.Reason == "" {
				t.Errorf("a gap short of the tolerance must say so: %s", r)
			}
			backend.left.Store(100)
			if r = rate(t, p, s); r.Status != certify.Undecided || r.Gap != 0 || r.Certificate != nil {
				t.Errorf("every probe failed, but got %s", r)
			}
		})
	}
}

func TestEstimatesAreNotCertified(t *testing.T) {
	r := rate(t, certify.Problem{Optimizer: control.GD(0.5)}, certify.Settings{Method: certify.MethodEstimate})
	if r.Status != certify.Estimated || r.Certificate != nil || math.Abs(r.Gap/5e-4-1) > 1e-6 {
		t.Errorf("%s", r)
	}
}

func TestLimitingMode(t *testing.T) {
	loss := spectrum(t, []float64{10, 3, 1}, nil, 1000)
	for _, p := range []certify.Problem{{}, {Batch: 500}, {Delta1: 0.01, Delta2: 1e-3}, {Batch: 500, Delta1: 0.01}} {
		for lr, want := range map[float64]float64{0.01: 1, 0.195: 10} {
			p.Optimizer, p.Loss = control.GD(lr), loss
			if r := rate(t, p, certify.Settings{}); r.Limit != want {
				t.Errorf("want a limit at %v: %s", want, r)
			}
		}
	}
}

func TestSteadyStateRisk(t *testing.T) {
	// One mode of gradient descent: E θ² = lr²(a·h²(n + 2)·E θ² + h·V/b) + (1 − lr·h·f)²·E θ², with f = 1 ± δ₁.
	const lr, h, n, b, samples, v = 0.1, 2.0, 3.0, 5.0, 50.0, 0.7
	truth := func(f float64) float64 {
		a := (1/b - 1/samples) * n / (n + 2)
		return n * h / 2 * lr * lr * h * v / b / (1 - (1-lr*h*f)*(1-lr*h*f) - lr*lr*a*h*h*(n+2))
	}
	p := certify.Problem{Optimizer: control.GD(lr), Loss: spectrum(t, []float64{h}, []float64{n}, samples), Batch: b, LabelNoise: v}
	if risk := rate(t, p, certify.Settings{}).Risk; !risk.Exact || math.Abs(risk.Value/truth(1)-1) > 1e-13 {
		t.Errorf("risk is %+v, want exactly %v", risk, truth(1))
	}
	p.Delta1, p.FirstOrder = 0.2, true
	r := rate(t, p, certify.Settings{})
	if worst := truth(0.8); r.Risk.Exact || r.Risk.Value < worst || r.Risk.Value > worst*(1+1e-5) {
		t.Errorf("risk is %+v, want a tight bound on %v", r.Risk, worst)
	}
	if r.Certificate.Risk.Bound != r.Risk.Value || certificate.Check(t.Context(), r.Certificate) != nil {
		t.Error("the bound has no accepted proof")
	}
}

// The P of the tightest rate would bound this risk millions of times too high.
func TestRiskBoundIsMinimised(t *testing.T) {
	p := referenceCases(t, "rates.json")[6].problem(t)
	p.LabelNoise = 1
	bound := rate(t, p, certify.Settings{}).Risk.Value
	p.Delta1, p.Delta2 = 0, 0
	if exact := rate(t, p, certify.Settings{}).Risk.Value; bound < exact || bound > 1.3*exact {
		t.Errorf("the bound is %v, and the risk without uncertainty %v", bound, exact)
	}
}

func TestThreadsDoNotChangeTheProof(t *testing.T) {
	p := certify.Problem{Optimizer: control.Nesterov(0.05, 0.9), Batch: 100}
	if diff := cmp.Diff(rate(t, p, certify.Settings{Threads: 1}), rate(t, p, certify.Settings{Threads: 3})); diff != "" {
		t.Error(diff)
	}
}

func TestBadInput(t *testing.T) {
	ofSpectrum := func(values, counts []float64, samples int) error {
		_, err := certify.Spectrum(values, counts, samples)
		return err
	}
	ofRate := func(p certify.Problem, s certify.Settings) error {
		_, err := certify.Rate(t.Context(), p, s)
		return err
	}
	gd, none := control.GD(0.1), certify.Settings{}
	_, mismatched := control.Custom(mat.NewDense(2, 2, nil), mat.NewDense(3, 1, nil), mat.NewDense(1, 2, nil))
	for want, err := range map[string]error{
		"eigenvalue 2 is NaN":    ofSpectrum([]float64{1, math.NaN()}, nil, 0),
		"-0.01 is negative":      ofSpectrum([]float64{1, -0.01}, nil, 0),
		"no positive eigenvalue": ofSpectrum(nil, nil, 0),
		"1 counts for 2":         ofSpectrum([]float64{1, 2}, []float64{1}, 0),
		"count 1 is 1.5":         ofSpectrum([]float64{1}, []float64{1.5}, 0),
		"sample count is 3":      ofSpectrum([]float64{1}, []float64{4}, 3),
		"batch size is 2001":     ofRate(certify.Problem{Optimizer: gd, Batch: 2001}, none),
		"needs the sample count": ofRate(certify.Problem{Optimizer: gd, Batch: 1, Loss: spectrum(t, []float64{1}, nil, 0)}, none),
		"delta2 is -1":           ofRate(certify.Problem{Optimizer: gd, Delta2: -1}, none),
		"learning rate is NaN":   ofRate(certify.Problem{Optimizer: control.GD(math.NaN())}, none),
		"is unknown":             ofRate(certify.Problem{}, none),
		"loss is empty":          ofRate(certify.Problem{Optimizer: gd, Loss: &certify.Loss{}}, none),
		"tolerance is 1e-13":     ofRate(certify.Problem{Optimizer: gd}, certify.Settings{Tol: 1e-13}),
		"B is 3×1":               mismatched,
	} {
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want bad input that says %q", err, want)
		}
	}
}

func TestExtremeValuesNeverCertifyFalsely(t *testing.T) {
	extremes := []float64{1e-50, 1e-30, 1, 1e30, 1e50}
	for _, h := range extremes {
		for _, lr := range append(extremes, 5e-324, 1e300) {
			for _, delta := range []float64{0, 0.01, 1e300} {
				p := certify.Problem{Optimizer: control.Nesterov(lr, 0.5), Loss: spectrum(t, []float64{h}, nil, 10), Batch: 5, Delta1: delta}
				r := rate(t, p, certify.Settings{})
				if converges := lr*h < 1.5; r.Converges() && !converges || r.Status == certify.Unstable && lr*h < 0.1 && delta < 1 || math.IsNaN(r.Gap) {
					t.Errorf("%s", r)
				}
			}
		}
	}
}
