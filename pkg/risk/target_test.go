package risk

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

func binned() *certify.Loss { return must(certify.PaperSpectrum().Binned(6)) }

func TestStepsToIsTheFirstCrossing(t *testing.T) {
	p := certify.Problem{Optimizer: control.Nesterov(0.1, 0.9), Loss: binned(), Batch: 30, LabelNoise: 1}
	// The last iterate settles above the target, so each of these has to beat the floor.
	for _, s := range []Settings{
		{LR: Schedule{{0, 1, ""}, {4000, 0, Cosine}}},
		{LR: Schedule{{0, 1, ""}, {500, 0.1, Jump}}},
		{Average: Average{Kind: Moving, Decay: 0.999}},
		{Average: Average{Kind: Uniform, From: 300}},
	} {
		got := must(StepsTo(t.Context(), p, Goal{Target: 0.02}, s))
		want := slices.IndexFunc(must(Losses(t.Context(), p, indices(20_000), s)).Risk, func(loss float64) bool { return loss <= 0.02 })
		if got.Outcome != Reached || got.Steps != want {
			t.Errorf("want %d steps, got %v", want, got)
		}
	}
}

func TestOutcomes(t *testing.T) {
	for want, c := range map[Outcome]struct {
		lr       float64
		schedule Schedule
	}{Diverges: {lr: 3}, TooSlow: {lr: 1e-4}, Stopped: {0.1, Schedule{{0, 1, ""}, {5, 0, ""}}}} {
		got := must(StepsTo(t.Context(), certify.Problem{Optimizer: control.GD(c.lr)}, Goal{Target: 0.01, MaxSteps: 100}, Settings{LR: c.schedule}))
		if got.Outcome != want || got.Steps != 0 {
			t.Errorf("want %s, got %v", want, got)
		}
	}
}

func TestScalingThatDivergesSaysSo(t *testing.T) {
	s := must(CriticalBatch(t.Context(), certify.Problem{Optimizer: control.GD(3)}, []int{10}, Goal{Target: 0.1}, Settings{}))
	if s.Critical != (Point{}) || !strings.HasPrefix(s.String(), "diverges") {
		t.Errorf("got %v", s)
	}
}

func TestBestLRIsAsGoodAsAFineGrid(t *testing.T) {
	for _, o := range []control.Optimizer{control.GD(0), control.HeavyBall(0, 0.9), control.Nesterov(0, 0.99)} {
		for _, batch := range []int{8, 200, 2000} {
			for _, label := range []float64{0, 0.3} {
				p := certify.Problem{Optimizer: o, Loss: binned(), Batch: batch, LabelNoise: label}
				best := must(StepsTo(t.Context(), p, Goal{Target: 0.05, BestLR: true}, Settings{}))
				p.Optimizer.LR = best.LR
				if again := must(StepsTo(t.Context(), p, Goal{Target: 0.05}, Settings{})); again.Point != best.Point {
					t.Errorf("%v\nis not repeated by\n%v", best, again)
				}
				for p.Optimizer.LR = best.LR / 30; p.Optimizer.LR < 30*best.LR; p.Optimizer.LR *= 1.05 {
					other, err := StepsTo(t.Context(), p, Goal{Target: 0.05, MaxSteps: int(0.98 * float64(best.Steps))}, Settings{})
					if err == nil && other.Outcome == Reached {
						t.Errorf("%v\nis beaten by\n%v", best, other)
						break
					}
				}
			}
		}
	}
}

func TestBestLRIsFoundWithNoStepToSpare(t *testing.T) {
	p, g := certify.Problem{Optimizer: control.GD(0), Loss: binned(), Batch: 20, LabelNoise: 0.1}, Goal{Target: 0.05, BestLR: true}
	steps := must(StepsTo(t.Context(), p, g, Settings{})).Steps
	for limit, want := range map[int]Outcome{steps + 1: Reached, steps - 2: TooSlow} {
		g.MaxSteps = limit
		if got := must(StepsTo(t.Context(), p, g, Settings{})); got.Outcome != want {
			t.Errorf("the best takes %d steps, but %v", steps, got)
		}
	}
}

// For one eigenvalue with count d, the best step multiplies the loss by 1 − 1/(1 + d(1/b − 1/N)).
func TestBestStepsOfAFlatSpectrum(t *testing.T) {
	const d, n, target = 4000, 4000, 1e-20
	steps := func(batch int) int {
		return int(max(1, math.Ceil(math.Log(target/(d/2))/math.Log1p(-1/(1+d*(1/float64(batch)-1.0/n))))))
	}
	p := certify.Problem{Optimizer: control.GD(0), Loss: must(certify.Spectrum([]float64{1}, []float64{d}, n))}
	s := must(CriticalBatch(t.Context(), p, []int{1000, 10, 100}, Goal{Target: target, BestLR: true}, Settings{}))
	for _, point := range s.Points[:3] {
		if want := steps(point.Batch); point.Steps < want || float64(point.Steps) > 1.001*float64(want)+1 {
			t.Errorf("%+v: want %d steps", point, want)
		}
	}
}

func TestCriticalBatchIsTheSmallestWithinTwice(t *testing.T) {
	p, g := certify.Problem{Optimizer: control.GD(0), Loss: binned(), LabelNoise: 0.1}, Goal{Target: 0.05, BestLR: true}
	s := must(CriticalBatch(t.Context(), p, nil, g, Settings{}))
	for batch, within := range map[int]bool{s.Critical.Batch: true, s.Critical.Batch - 1: false} {
		p.Batch = batch
		if steps := must(StepsTo(t.Context(), p, g, Settings{})).Steps; steps <= 2*s.fewest() != within {
			t.Errorf("batch %d takes %d steps, but\n%v", batch, steps, s)
		}
	}
	if alone := must(CriticalBatch(t.Context(), p, nil, g, Settings{Threads: 1})); !reflect.DeepEqual(alone, s) {
		t.Errorf("one thread gives\n%v\nand all give\n%v", alone, s)
	}
}

// The closure chooses here, and its noise is too low where rows are long.
func TestBestLROnDataIsAsGoodAsAFineGrid(t *testing.T) {
	for _, outlier := range []float64{1, 8} {
		p := certify.Problem{Optimizer: control.HeavyBall(1, 0.5), Loss: regressionLoss(t, 600, 12, outlier), Batch: 4}
		for _, target := range []float64{0.006, 0.05} {
			best := must(StepsTo(t.Context(), p, Goal{Target: target, BestLR: true}, Settings{}))
			p.Optimizer.LR = best.LR
			if again := must(StepsTo(t.Context(), p, Goal{Target: target}, Settings{})); again.Point != best.Point {
				t.Errorf("%v\nis not repeated by\n%v", best, again)
			}
			for p.Optimizer.LR = best.LR / 2; p.Optimizer.LR < 2*best.LR; p.Optimizer.LR *= 1.05 {
				if other, err := StepsTo(t.Context(), p, Goal{Target: target, MaxSteps: int(0.96 * float64(best.Steps))}, Settings{}); err == nil && other.Outcome == Reached {
					t.Errorf("%v\nis beaten by\n%v", best, other)
				}
			}
		}
	}
}

func TestClosureSettlesAtItsSteadyLoss(t *testing.T) {
	p := certify.Problem{Optimizer: control.Nesterov(0.05, 0.8), Loss: regressionLoss(t, 100, 6, 3), Batch: 5, Sampling: certify.FixedSize, WeightDecay: 0.02, LabelNoise: 0.01}
	for _, average := range []Average{{}, {Kind: Moving, Decay: 0.9}} {
		r := must(newRun(p, Settings{Average: average}))
		r.closed = true
		agree(t, average, []float64{must(r.steady(t.Context()))}, must(r.recurse(t.Context(), []int{5000})), 1e-6)
	}
}
