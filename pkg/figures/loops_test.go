package figures_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"testing"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/simulate"
)

func ExampleBodePlot() {
	f, err := figures.BodePlot(
		figures.Loop{Optimizer: control.HeavyBall(0.01, 0.99), Curvature: 40},
		figures.Loop{Optimizer: control.Nesterov(0.01, 0.99), Curvature: 40})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.Claims[1].Verdict, "-", f.Claims[1].Statement)
	// Output: supported - Nesterov has a larger phase margin than heavy ball.
}

func columnOf(t *testing.T, f *figures.Figure, name string) []float64 {
	t.Helper()
	values, err := f.Table.Numbers(name)
	if err != nil || len(values) == 0 {
		t.Fatalf("column %s: %v", name, err)
	}
	return values
}

func TestSectionFiveFiguresSupportTheirClaims(t *testing.T) {
	for name, evidence := range map[string][]string{
		"fig10": {"20.000 dB", "33.9°", "7.7°", "0.93214", "0.73886"}, "fig08": {"0.148", "0.81"},
		"root-locus": {"gain 7.6"}, "pid": {"D = 0.18"}, "ode": {"Nesterov"},
	} {
		f, err := figures.Build(t.Context(), name, figures.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if len(f.Claims) == 0 || slices.ContainsFunc(f.Claims, func(c figures.Claim) bool { return c.Verdict != figures.Supported }) {
			t.Errorf("%s: claims %v", name, f.Claims)
		}
		for _, text := range evidence {
			if !strings.Contains(f.String(), text) {
				t.Errorf("%s lacks %q:\n%v", name, text, f)
			}
		}
	}
}

func TestLoopClaimsCanFail(t *testing.T) {
	// At this learning rate Nesterov is unstable and heavy ball is not.
	pair := []control.Optimizer{control.HeavyBall(2, 0.9), control.Nesterov(2, 0.9)}
	bode, err := figures.BodePlot(figures.Loop{Optimizer: pair[0]}, figures.Loop{Optimizer: pair[1]})
	if err != nil || bode.Claims[1].Verdict != figures.NotSupported {
		t.Errorf("Bode plot: %v, %v", bode, err)
	}
	step, err := figures.StepPlot(figures.Valley{}, pair...)
	if err != nil || step.Claims[0].Verdict != figures.NotSupported {
		t.Errorf("step plot: %v, %v", step, err)
	}
}

func TestLoopPlotsOfAnySystem(t *testing.T) {
	for _, c := range [][2][]float64{{{2}, {1, 3, 2, 0}}, {{1, 0}, {1, 0, 1}}, {{3}, {1}}, {{0}, {1, 1}}, {{1, 2, 3}, {1, 0}}, {{-1, 1}, {1, 1}}, {{2}, {1, -1}}} {
		for _, dt := range []float64{0, 0.1} {
			s, _ := control.TransferFunction(c[0], c[1], dt)
			loop := figures.Loop{System: s}
			bode, errBode := figures.BodePlot(loop)
			nyquist, errNyquist := figures.NyquistPlot(loop)
			locus, errLocus := figures.RootLocusPlot(t.Context(), loop)
			if err := errors.Join(errBode, errNyquist, errLocus); err != nil {
				t.Fatalf("%v: %v", s, err)
			}
			for _, f := range []*figures.Figure{bode, nyquist, locus} {
				if _, err := f.Render(chart.SVG); err != nil {
					t.Errorf("%s of %v: %v", f.Name, s, err)
				}
			}
			want, _ := s.Response(columnOf(t, bode, "frequency")[:1])
			if got := cmplx.Rect(math.Pow(10, columnOf(t, bode, "gain_db")[0]/20), columnOf(t, bode, "phase_deg")[0]*math.Pi/180); cmplx.Abs(got-want[0]) > 1e-9*cmplx.Abs(got) {
				t.Errorf("%v: the table has %v, want %v", s, got, want[0])
			}
		}
	}
}

func TestMeasuredDecayMeetsTheModel(t *testing.T) {
	eigenvalues := make([]float64, 12)
	for i := range eigenvalues {
		eigenvalues[i] = 1 / float64(i+1)
	}
	loss, _ := certify.Spectrum(eigenvalues, nil, 60)
	x, _ := simulate.IsotropicData(eigenvalues, 60, 5)
	for _, s := range []figures.DecayStudy{{Loss: loss}, {Data: x}} {
		s.Optimizers, s.LRs, s.Batch, s.Steps, s.Paths = []control.Optimizer{control.Nesterov(1, 0.99)}, []float64{0.002, 0.3}, 4, 1500, 16
		f, err := figures.MeasuredDecay(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		gaps := columnOf(t, f, "gap") // Three predictions, then two runs.
		if math.Abs(gaps[3]/gaps[0]-1) > 0.2 || gaps[4] >= 0 || gaps[0] <= 0 || gaps[2] >= 0 || f.Claims[0].Verdict != figures.Supported {
			t.Errorf("gaps %v\n%v", gaps, f)
		}
		if _, err := f.Render(chart.SVG); err != nil {
			t.Error(err)
		}
	}
}

func TestBadLoopsAndViews(t *testing.T) {
	failure := func(_ *figures.Figure, err error) error { return err }
	gd := control.GD(0.1)
	for words, err := range map[string]error{
		"0 loops":             failure(figures.BodePlot()),
		"curvature is -1":     failure(figures.NyquistPlot(figures.Loop{Optimizer: gd, Curvature: -1})),
		"0 steps":             failure(figures.PIDPlot(1, 0, gd)),
		"not gradient descen": failure(figures.ODEPlot(1, 10, gd)),
		"must be finite":      failure(figures.StepPlot(figures.Valley{Start: [2]float64{math.NaN(), 1}}, gd)),
		"0 optimizers":        failure(figures.StepPlot(figures.Valley{})),
	} {
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), words) {
			t.Errorf("error %v, want %q", err, words)
		}
	}
}
