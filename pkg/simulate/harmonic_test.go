package simulate_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
)

func TestHarmonicStepsAreExactForAQuadratic(t *testing.T) {
	// Light, critical and heavy damping.
	const damping, covariance, time = 4.0, 0.3, 0.7
	stiffness := []float64{1e4, 4, 0.5}
	o := check(objective.NewQuadratic(mat.NewDiagDense(3, stiffness)))
	system := simulate.Langevin{Objective: o, Damping: damping, Noise: simulate.Noise{Covariance: covariance}, Start: []float64{0.003, 0.2, 0}, Velocity: []float64{0, 0, 1}}
	var wantH, wantV2 float64
	for i, k := range stiffness {
		var flow mat.Dense // Of E z², E zv, E v² and 1.
		flow.Scale(time, mat.NewDense(4, 4, []float64{0, 2, 0, 0, -k, -damping, 1, 0, 0, -2 * k, -2 * damping, covariance, 0, 0, 0, 0}))
		flow.Exp(mat.DenseCopyOf(&flow))
		z, v := system.Start[i], system.Velocity[i]
		start := []float64{z * z, z * v, v * v, 1}
		wantH, wantV2 = wantH+k/2*floats.Dot(flow.RawRowView(0), start), wantV2+floats.Dot(flow.RawRowView(2), start)
	}
	e := check(simulate.Run(t.Context(), system, simulate.Settings{Time: time, Step: time / 2, Paths: 40_000, Integrator: simulate.Harmonic}))
	agree(t, "mean h", e.H[2], wantH)
	agree(t, "mean |v|²", e.V2[2], wantV2)

	// A pilot halves every step along a bridge, which must then change nothing.
	e = check(simulate.Run(t.Context(), system, simulate.Settings{Time: 100, Paths: 10, Integrator: simulate.Harmonic}))
	if e.Step != 1 || math.Abs(e.Bias.Mean) > 1e-10 {
		t.Error(e)
	}
}

func TestStiffOscillationsTakeLongSteps(t *testing.T) {
	// The damping varies with the gain by enough to matter.
	o := loadLaws(t).Double.cost(t)
	system := simulate.Langevin{
		Objective: o, Noise: simulate.Noise{Covariance: 20},
		HessianTuning: func(h, norm float64) (eta, c float64) { return 2e4 * (1 + h), norm * norm / 4 },
	}
	settings := simulate.Settings{Time: 2, Paths: 2 * *referencePaths, Seed: *referenceSeed}
	got := check(simulate.Run(t.Context(), system, settings))
	settings.Integrator, settings.Step = simulate.BAOAB, 5e-4
	want := check(simulate.Run(t.Context(), system, settings))
	if got.Integrator != simulate.Harmonic || got.Step < 10*want.Step {
		t.Error(got)
	}
	for _, k := range []int{10, 100} {
		for name, pair := range map[string][2]simulate.Estimate{"h": {got.H[k], want.H[k]}, "|v|²": {got.V2[k], want.V2[k]}} {
			agree(t, name, simulate.Estimate{Mean: pair[0].Mean, StdErr: math.Hypot(pair[0].StdErr, pair[1].StdErr)}, pair[1].Mean)
		}
	}
	for i, h := range got.FinalH[:10] {
		if want := o.Gap(got.Final.RawRowView(i)[:2], nil); math.Abs(h/want-1) > 1e-6 {
			t.Errorf("path %d has h = %v, but ends where it is %v", i, h, want)
		}
	}
}
