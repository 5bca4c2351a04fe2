package simulate_test

import (
	"testing"

	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
)

// BenchmarkDefault includes the choice of the step.
func BenchmarkDefault(b *testing.B) {
	r := loadLaws(b)
	scalar, data := r.Plants[0].cost(b), check(objective.NewLogistic(b.Context(), fromRows(r.Logistic[1].X), r.Logistic[1].Y))
	for name, system := range map[string]simulate.Langevin{
		"scalar":      {Objective: scalar, Noise: simulate.Noise{Covariance: 0.1}},
		"walls":       {Objective: scalar, Noise: simulate.Noise{Covariance: 10}},
		"underdamped": {Objective: scalar, Noise: simulate.Noise{Covariance: 10}, Damping: 1},
		"mimo":        {Objective: r.Plants[3].cost(b), Noise: simulate.Noise{Covariance: 1}},
		"logistic":    {Objective: data, Noise: simulate.Noise{Covariance: 1}},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				check(simulate.Run(b.Context(), system, simulate.Settings{Time: 100, Paths: 4000}))
			}
		})
	}
}
