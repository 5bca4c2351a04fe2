package simulate_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
)

func TestSlowedModesKeepTheLaw(t *testing.T) {
	// Each sample has one feature, so the loss is a sum over two independent
	// coordinates, and the second is a million times stiffer.
	const scale, covariance = 1000, 1
	x := mat.NewDense(6, 2, []float64{1, 0, 1, 0, 1, 0, 0, scale, 0, scale, 0, scale})
	o := check(objective.NewLogistic(t.Context(), x, []float64{0, 1, 1, 0, 1, 1}))
	optimum, _ := o.Optimum()
	var mass, moment float64
	for z := -100.0; z < 100; z += 0.05 {
		h := o.Gap([]float64{z, optimum[1]}, nil)
		mass, moment = mass+math.Exp(-2*h/covariance), moment+h*math.Exp(-2*h/covariance)
	}
	system := simulate.Langevin{Objective: o, Noise: simulate.Noise{Covariance: covariance}}
	settings := simulate.Settings{Time: 500, Paths: 4 * *referencePaths, Seed: *referenceSeed}
	e := check(simulate.Run(t.Context(), system, settings))
	if agree(t, "mean h", e.H[100], 2*moment/mass); e.SlowedTo == 0 {
		t.Error("no mode was slowed")
	}
	for i, h := range e.FinalH {
		if want := o.Gap(e.Final.RawRowView(i), nil); !(math.Abs(h-want) < 1e-9) {
			t.Fatalf("path %d has h = %v, but ends where it is %v", i, h, want)
		}
	}

	// The slow coordinate keeps its clock: early on, it diffuses almost freely.
	settings.Time = 0.05
	e = check(simulate.Run(t.Context(), system, settings))
	slow := mat.NewVecDense(e.Paths, nil)
	for i := range e.Paths {
		slow.SetVec(i, e.Final.At(i, 0)-optimum[0])
	}
	n, want := float64(e.Paths), covariance*settings.Time
	agree(t, "the slow variance", simulate.Estimate{Mean: mat.Dot(slow, slow) / n, StdErr: want * math.Sqrt(2/n)}, want)
}

func TestSlowedModesSettleByTheFirstRecord(t *testing.T) {
	// Noise this strong sees a wedge, in which paths settle far more slowly than the
	// curvature at its tip suggests.
	const covariance = 20
	o := check(objective.NewLogistic(t.Context(), mat.NewDense(2, 1, []float64{1e4, 1e4}), []float64{0, 1}))
	var mass, moment float64
	for z := 0.0; z < 0.05; z += 1e-5 {
		h := o.Gap([]float64{z + 5e-6}, nil)
		mass, moment = mass+math.Exp(-2*h/covariance), moment+h*math.Exp(-2*h/covariance)
	}
	system := simulate.Langevin{Objective: o, Noise: simulate.Noise{Covariance: covariance}}
	e := check(simulate.Run(t.Context(), system, simulate.Settings{Paths: *referencePaths, Seed: *referenceSeed}))
	if agree(t, "mean h", e.H[1], moment/mass); e.SlowedTo == 0 {
		t.Error("no mode was slowed")
	}
}

func TestHessianTuningMatchesTuning(t *testing.T) {
	r := loadLaws(t)
	rule := func(h, norm float64) (eta, c float64) { return 2 + h, (norm + 1) / 2 }
	for _, o := range []objective.Objective{
		r.Double.cost(t), check(objective.NewLogistic(t.Context(), fromRows(r.Logistic[1].X), r.Logistic[1].Y)),
	} {
		settings := simulate.Settings{Time: 1, Step: 0.02, FixedStep: true, Paths: 20}
		system := simulate.Langevin{Objective: o, Noise: simulate.Noise{Covariance: 1}, HessianTuning: rule}
		got := check(simulate.Run(t.Context(), system, settings))
		system.HessianTuning = nil
		system.Tuning = func(z []float64, h float64) (eta, c float64) { return rule(h, objective.HessianNorm(o, z)) }
		if want := check(simulate.Run(t.Context(), system, settings)); !mat.EqualApprox(got.Final, want.Final, 1e-6) {
			t.Errorf("the paths end at %v, want %v", got.Final, want.Final)
		}
	}
}
