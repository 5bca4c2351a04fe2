package figures

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
)

// smallStudy has curvatures 1 and 10, where gradient descent has the gap 1 − max|1 − lr·h| at full batch.
func smallStudy() Study {
	return Study{
		Optimizers: []control.Optimizer{control.GD(0), control.HeavyBall(0, 0.5)},
		Loss:       must(certify.Spectrum([]float64{10, 1}, nil, 50)),
		LRs:        []float64{0.19, 0.01, 0.3, 0.1}, CurveBatches: []int{50},
		Batches: []int{50, 2, 10}, CurveLRs: []float64{0.1},
	}
}

func gdGap(lr float64) float64 { return 1 - max(math.Abs(1-lr), math.Abs(1-10*lr)) }

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-3*math.Abs(want) }

func TestRateCurvesPlotTheClosedForm(t *testing.T) {
	s := smallStudy()
	var last, total int
	s.Settings.Progress = func(done, of int) { last, total = done, of }
	f := must(RateCurves(t.Context(), s))
	line := f.Picture.Panels[0].Lines[0]
	if !slices.Equal(line.X, []float64{0.01, 0.1, 0.19, 0.3}) || !slices.Equal(line.Masks, []string{"", "", "", "unstable"}) {
		t.Fatalf("got %+v", line)
	}
	gaps := must(f.Table.Numbers("gap"))
	for i, lr := range line.X[:3] {
		if !near(line.Y[i], gdGap(lr)) || line.Y[i] > gdGap(lr) || gaps[i] != line.Y[i] {
			t.Errorf("lr %v: plotted %v and tabulated %v, want %v", lr, line.Y[i], gaps[i], gdGap(lr))
		}
	}
	if len(f.Picture.Panels) != 4 || !math.IsNaN(gaps[3]) || last != len(gaps) || total != last {
		t.Errorf("%d panels, an unstable gap of %v, and progress %d of %d for %d points", len(f.Picture.Panels), gaps[3], last, total, len(gaps))
	}
}

func TestBestCurvesFindTheClosedForm(t *testing.T) {
	s := smallStudy()
	polyak := must(control.Standard(control.KindHeavyBall, 1, 10))
	s.Momenta = []float64{0, polyak.Momentum}
	lrs, rates := must(BestLRCurves(t.Context(), s)).Picture.Panels, must(BestRateCurves(t.Context(), s)).Picture.Panels
	if got := lrs[0].Lines[0].Y[2]; !near(got, 2.0/11) {
		t.Errorf("gradient descent's best lr is %v, want 2/11", got)
	}
	if got, want := rates[1].Lines[1].Y[2], 1-math.Sqrt(polyak.Momentum); !near(got, want) {
		t.Errorf("heavy ball's best gap is %v, want %v", got, want)
	}
}

func TestUncertaintyMapsPutEachCellInItsPlace(t *testing.T) {
	s := smallStudy()
	s.Delta1s, s.Delta2s = []float64{0.2, 0, 0.1}, []float64{0, 0.9}
	s.Problem.FirstOrder = true
	rates, lrs, err := UncertaintyMaps(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	// With δ₁ alone, the curvatures of gradient descent lie between 1 − δ₁ and 10(1 + δ₁).
	gap, lr := rates.Picture.Panels[0].Heatmap, lrs.Picture.Panels[0].Heatmap
	for i, delta := range []float64{0, 0.1, 0.2} {
		m, l := 1-delta, 10*(1+delta)
		if !near(gap.Z[0][i], 2*m/(l+m)) || !near(lr.Z[0][i], 2/(l+m)) || gap.Masks[1][i] == "" {
			t.Errorf("δ₁ = %v: gap %v at lr %v, and mask %q at δ₂ = 0.9", delta, gap.Z[0][i], lr.Z[0][i], gap.Masks[1][i])
		}
	}
	must(rates.Render(chart.PNG))
}

func TestStableRegionEndsAtTheKnownEdges(t *testing.T) {
	s := smallStudy()
	s.Optimizers = append(s.Optimizers, control.HeavyBall(0, 1.5))
	f := must(StableRegion(t.Context(), s))
	lines := f.Picture.Panels[0].Lines
	if !near(lines[0].Y[2], 0.2) || !near(lines[1].Y[2], 0.3) || lines[1].Y[0] >= lines[1].Y[2] || lines[2].Masks[0] == "" {
		t.Errorf("got %+v", lines)
	}
	must(f.Render(chart.PNG))
}

func TestTuningPlotMarksTheBestRate(t *testing.T) {
	for momentum, converges := range map[float64]bool{0: true, 1.5: false} {
		p := certify.Problem{Optimizer: control.HeavyBall(0, momentum), Loss: smallStudy().Loss}
		f := must(TuningPlot(t.Context(), p, must(certify.Tune(t.Context(), p, certify.Settings{})), certify.Settings{}))
		must(f.Render(chart.PNG))
		panel := f.Picture.Panels[0]
		if converges && !(near(panel.Lines[1].X[0], 2.0/11) && near(panel.Rules[0].At, 0.2)) || !converges && slices.Contains(panel.Lines[0].Masks, "") {
			t.Errorf("momentum %v: got %+v", momentum, panel)
		}
	}
}

func TestSweepPlotChoosesItsForm(t *testing.T) {
	p := certify.Problem{Optimizer: control.Nesterov(0.01, 0.5), Loss: smallStudy().Loss, Batch: 10, LabelNoise: 1}
	settings := certify.Settings{Method: certify.MethodEstimate}
	lrs, batches := certify.LogAxis(certify.LR, 1, 1e-3, 8), certify.Axis{Parameter: certify.Batch, Values: []float64{5, 50}}
	momenta := certify.Axis{Parameter: certify.Momentum, Values: []float64{0.999, 0, 0.5, 0.9, 0.9, 0.95, 0.99, 0.995}}
	for name, c := range map[string]struct {
		grid          *certify.Grid
		panels, lines int
	}{
		"one axis":  {must(certify.Sweep(t.Context(), p, settings, lrs)), 2, 1},
		"curves":    {must(certify.Sweep(t.Context(), p, settings, batches, lrs)), 2, 2},
		"heatmap":   {must(certify.Sweep(t.Context(), p, settings, momenta, lrs)), 1, 0},
		"tuned":     {must(certify.SweepTuned(t.Context(), p, settings, batches)), 3, 1},
		"one point": {must(certify.Sweep(t.Context(), p, settings, certify.Axis{Parameter: certify.Delta1, Values: []float64{0}})), 2, 1},
	} {
		f := must(SweepPlot(c.grid))
		must(f.Render(chart.SVG))
		if panels := f.Picture.Panels; len(panels) != c.panels || len(panels[0].Lines) != c.lines || len(f.Table.Rows) != len(c.grid.Points) {
			t.Errorf("%s: %d panels, %d lines and %d rows", name, len(panels), len(panels[0].Lines), len(f.Table.Rows))
		}
		if !strings.Contains(f.Picture.Footnote, "not proved") {
			t.Errorf("%s: estimates pass for proofs", name)
		}
	}
}

func TestSpectrumPlotCountsRepeats(t *testing.T) {
	f := SpectrumPlot(must(certify.Spectrum([]float64{1, 0, 4}, []float64{4, 2, 1}, 10)))
	spectrum, share := f.Picture.Panels[0].Lines[0], f.Picture.Panels[1].Lines[0]
	if !slices.Equal(spectrum.X, []float64{1, 2, 5}) || !slices.Equal(spectrum.Y, []float64{4, 1, 1}) ||
		!slices.Equal(share.Y, []float64{0.5, 0.625, 1}) || !strings.HasSuffix(f.Picture.Footnote, ": 2.") {
		t.Errorf("got %+v", f.Picture)
	}
}

func TestLoopDiagramShowsTheTransferFunction(t *testing.T) {
	notes := must(LoopDiagram(control.Nesterov(0.5, 0.9))).Picture.Panels[0].Notes
	if num, den := notes[len(notes)-2].Text, notes[len(notes)-1].Text; num != "−0.95 z + 0.45" || den != "z^{2} − 1.9 z + 0.9" {
		t.Errorf("got (%s)/(%s)", num, den)
	}
}

func TestBadStudiesAndSweepsAreRefused(t *testing.T) {
	calls := []func(context.Context, Study) (*Figure, error){RateCurves, BestLRCurves, StableRegion}
	for want, change := range map[string]func(*Study){
		"sample count": func(s *Study) { s.Loss = must(certify.Spectrum([]float64{1}, nil, 0)) },
		"51":           func(s *Study) { s.Batches = []int{51} },
		"is 0":         func(s *Study) { s.Batches = []int{0} },
		"NaN":          func(s *Study) { s.Optimizers[1].Momentum = math.NaN() },
	} {
		for i, call := range calls {
			s := smallStudy()
			change(&s)
			if _, err := call(t.Context(), s); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
				t.Errorf("call %d: got %v, want %q", i, err, want)
			}
		}
	}
	unsolved := &certify.Grid{Axes: []certify.Axis{{Parameter: certify.LR, Values: []float64{1}}}, Points: make([]certify.Point, 1)}
	for _, grids := range [][]*certify.Grid{nil, {nil}, {{}}, {unsolved}} {
		if _, err := SweepPlot(grids...); !errors.Is(err, fault.ErrInput) {
			t.Errorf("%v: got %v", grids, err)
		}
	}
}
