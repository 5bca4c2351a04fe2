package modal

import (
	"errors"
	"math"
	"testing"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
)

func TestProposalsOfEveryOrderAreAccepted(t *testing.T) {
	d := newDice(5)
	m := New([]float64{0.5, 0.1}, []float64{2, 3}, 0, 50)
	for k := 1; k <= control.MaxOptimizerOrder; k++ {
		for _, c := range []model.Case{{}, {Delta1: 0.01, Delta2: 0.01, FirstOrder: true}, {Delta1: 0.1, Delta2: 0.1}} {
			c.Batch = 10
			p := problem{m, c.With(d.system(k))}
			if _, err := p.prove(t, p.locate(t, 1e-8), 1-2e-7); err != nil {
				t.Errorf("%v: %v", p, err)
			}
		}
	}
}

// The located gap is the edge of what the checker accepts, whatever the scales.
func TestProofsComeWithinTheTolerance(t *testing.T) {
	d, proved := newDice(1), 0
	for _, ranges := range [][3]float64{{300, 10, 5e-3}, {1e6, 1e3, 1e-4}, {1e13, 1e4, 1e-9}, {10, 10, 1e-25}} {
		for i := range 120 {
			p := d.problem(t, ranges[0], ranges[1], ranges[2])
			if p.FirstOrder = i%3 == 0; i%10 == 0 {
				p.Case = p.Nominal()
			}
			at := p.locate(t, 6e-8)
			if at.Gap <= 0 {
				continue
			}
			proved++
			c, err := p.prove(t, at, 1-2.5e-7)
			if err != nil {
				t.Errorf("%v: %v", p, err)
				continue
			}
			if c.Gap = at.Gap * (1 + 1e-6); !errors.Is(certificate.Check(t.Context(), c), certificate.ErrRejected) {
				t.Errorf("%v: a gap above the located %v was accepted", p, at.Gap)
			}
			for share, want := range map[float64]bool{1 - 1e-6: true, 1 + 1e-6: false} {
				if got, err := p.Reaches(t.Context(), p.Case, share*at.Gap, native(1e-6)); got != want || err != nil {
					t.Errorf("%v: Reaches gave %v, %v at %v of the located gap", p, got, err, share)
				}
			}
		}
	}
	if proved < 300 {
		t.Errorf("only %d problems had a rate", proved)
	}
}

// Gradient descent contracts on every Jacobian of the set, by its weakest curvature.
func TestDescentHasTheWeakestCurvaturesRate(t *testing.T) {
	for _, smallest := range []float64{1e-3, 1e-8, 1e-13} {
		for _, c := range []model.Case{{Delta2: 0.04}, {Delta2: 0.3}, {Delta1: 0.2, Delta2: 0.1}, {Delta1: 0.5}} {
			c.Batch = 9
			p := problem{New([]float64{1, 0.1, smallest}, []float64{1, 1, 1}, 0, 9), c.With(realize(t, control.GD(1)))}
			at, want := p.locate(t, 1e-8), smallest*square((1-c.Delta1/2)*(1-c.Delta2))
			if _, err := p.prove(t, at, 1-2e-7); err != nil || math.Abs(at.Gap/want-1) > 1e-7 {
				t.Errorf("%v: gap %v, want %v: %v", p, at.Gap, want, err)
			}
		}
	}
}

// Once I + M can be singular, only the weight decay is left.
func TestWeightDecayOutlastsALostJacobian(t *testing.T) {
	p := problem{New([]float64{1}, []float64{2}, 0, 9), model.Case{Batch: 9, Delta1: 3, WeightDecay: 0.5}.With(realize(t, control.GD(0.1)))}
	at := p.locate(t, 1e-8)
	if _, err := p.prove(t, at, 1-2e-7); err != nil || math.Abs(at.Gap/0.05-1) > 1e-7 {
		t.Errorf("gap %v, want 0.05: %v", at.Gap, err)
	}
}

// When the weight decay sets the rate, ν alone can bound p₃, and λ₃ must still stay positive.
func TestLargeUncertaintyUnderWeightDecay(t *testing.T) {
	d, proved := newDice(5), 0
	for range 60 {
		p := d.problem(t, 1e6, 1e3, 1e-3)
		system := p.Plain
		system.B = p.Scaled(0.03).Optimizer.B
		p.Delta1, p.Delta2, p.WeightDecay = d.often(d.spread(0.3, 4)), d.spread(0.3, 2), d.spread(1e-3, 1)
		p.Case = p.With(system)
		if at := p.locate(t, 6e-8); at.Gap > 0 {
			proved++
			if _, err := p.prove(t, at, 1-2.5e-7); err != nil {
				t.Errorf("%v: %v", p, err)
			}
		}
	}
	if proved < 30 {
		t.Errorf("only %d problems had a rate", proved)
	}
}

func TestThreadsDoNotChangeAnAnswer(t *testing.T) {
	p := powerLaw(t, 3*chunk)
	o := native(1e-6)
	one, _ := p.Locate(t.Context(), p.Case, o)
	o.Threads = 3
	if three, err := p.Locate(t.Context(), p.Case, o); err != nil || one != three || one.Gap <= 0 {
		t.Errorf("got %v with one thread, and %v, %v with three", one, three, err)
	}
}

func powerLaw(t testing.TB, modes int) problem {
	var values, counts []float64
	for i := range modes {
		values, counts = append(values, math.Pow(1e-3, float64(i)/float64(modes-1))), append(counts, 1)
	}
	c := model.Case{Batch: modes / 5, Delta1: 0.05, Delta2: 5e-4}
	return problem{New(values, counts, 0, float64(2*modes)), c.With(realize(t, control.Nesterov(0.01, 0.9)))}
}

func BenchmarkSearch(b *testing.B) {
	for name, modes := range map[string]int{"ten": 10, "thousand": 1000} {
		for model, first := range map[string]bool{"set": false, "first-order": true} {
			p := powerLaw(b, modes)
			p.FirstOrder = first
			at := p.locate(b, 6e-8)
			b.Run(name+"/"+model+"/locate", func(b *testing.B) {
				for b.Loop() {
					p.locate(b, 6e-8)
				}
			})
			b.Run(name+"/"+model+"/reaches", func(b *testing.B) {
				for b.Loop() {
					if ok, _ := p.Reaches(b.Context(), p.Case, 0.99*at.Gap, native(1e-6)); !ok {
						b.Fatal("it must reach a smaller gap")
					}
				}
			})
		}
	}
}
