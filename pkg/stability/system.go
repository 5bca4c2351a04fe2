package stability

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
)

// Langevin returns the dynamics on an objective as a system to simulate, from
// the optimum under the covariance s·I. A NoiseGain becomes the multiple of I
// with that Frobenius norm.
func (d Dynamics) Langevin(o objective.Objective, s float64) (simulate.Langevin, error) {
	system := simulate.Langevin{Name: d.String(), Objective: o, Damping: d.Damping, Noise: simulate.Noise{Covariance: s}}
	if err := checkSystem(o, d); err != nil {
		return system, err
	}
	if d.Rate != nil {
		system.Rate = d.Rate.At
	}
	if d.NoiseGain != nil {
		system.Noise.G = func(g *mat.Dense, z, _ []float64) {
			scale := math.Sqrt(d.NoiseGain.At(o.Gap(z, nil)) / float64(len(z)))
			for i := range z {
				g.Set(i, i, scale)
			}
		}
	}
	if !d.Tuned {
		return system, nil
	}
	tuning, err := Tune(o)
	system.HessianTuning = tuning.At
	return system, err
}
