package simulate_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
)

func TestAStartBesideTheBoundary(t *testing.T) {
	// For dx/dt = u, the flow dK/dt = (1/K² − 1)/2 takes the time 2(atanh K − K) from 0.
	const end = 0.999
	time, want := 2*(math.Atanh(end)-end), (1-end)*(1-end)/(2*end)
	for _, start := range []float64{1e-6, 1e-12, 1e-30} {
		system := simulate.Langevin{Objective: scalarLQR(t, 0, 1, 1, 1), Start: []float64{start}}
		if h, lost := check(simulate.Run(t.Context(), system, simulate.Settings{Time: time})).Last(); lost > 0 || math.Abs(h.Mean/want-1) > 1e-6 {
			t.Errorf("from %v, h = %v, want %v", start, h.Mean, want)
		}
	}

	// Paths forget at once how near they began, so on the same noise they end alike.
	one := mat.NewDense(1, 1, []float64{1})
	sampled := check(objective.NewPlantLQR(t.Context(), control.Plant{A: one, F: one, Q: one, R: one, Discrete: true}))
	for i, system := range []simulate.Langevin{
		{Objective: loadLaws(t).Double.cost(t), Start: []float64{1, 0}},
		{Objective: loadLaws(t).Double.cost(t), Start: []float64{1, 0}, Noise: simulate.Noise{Covariance: 0.01}},
		{Objective: sampled, Start: []float64{0}, Noise: simulate.Noise{Covariance: 0.01}},
		{Objective: scalarLQR(t, 0, 1, 1, 1), Start: []float64{0}, Noise: simulate.Noise{Covariance: 0.1}, Rate: func(h float64) float64 { return 1 / (1 + h) }},
	} {
		from := func(distance float64) *simulate.Ensemble {
			system.Start[len(system.Start)-1] = distance
			return check(simulate.Run(t.Context(), system, simulate.Settings{Time: 1, Step: 0.01, Paths: 64}))
		}
		if got, want := from(1e-13), from(1e-5); got.Lost[100] > 0 || math.Abs(got.H[100].Mean-want.H[100].Mean) > 1e-3*want.H[100].Mean+want.H[100].StdErr {
			t.Errorf("system %d: got %v, want %v", i, got, want)
		}
	}
}

// The wall throws an underdamped gain far out, and only that first moment needs short steps.
func TestAKickFromTheBoundary(t *testing.T) {
	const start, want = 1e-4, 46.75354547 // Without noise, by SciPy's DOP853.
	system := simulate.Langevin{Objective: scalarLQR(t, 0, 1, 1, 1), Start: []float64{start}, Damping: 1}
	if h, _ := check(simulate.Run(t.Context(), system, simulate.Settings{})).Last(); math.Abs(h.Mean/want-1) > 1e-6 {
		t.Errorf("from %v, h = %v, want %v", start, h.Mean, want)
	}
	system.Noise.Covariance = 0.01
	e := check(simulate.Run(t.Context(), system, simulate.Settings{}))
	if h, _ := e.Last(); math.Abs(h.Mean-want) > 4*h.StdErr || e.Step < 1e-3 || e.Bias.StdErr == 0 {
		t.Errorf("from %v with noise, h = %v at the step %v with the bias %v, want %v", start, h, e.Step, e.Bias, want)
	}
}
