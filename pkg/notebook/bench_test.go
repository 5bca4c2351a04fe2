package notebook

import (
	"testing"

	"github.com/optcert/optcert/examples"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/simulate"
)

// BenchmarkFrame times what Go does for one position of a slider.
func BenchmarkFrame(b *testing.B) {
	ctx := b.Context()
	cost, loss := Must(examples.LQR(ctx, "double-integrator")), Must(examples.Logistic(ctx, 2))
	noise := simulate.Noise{Covariance: 0.1}
	for name, draw := range map[string]func() (any, error){
		"rate": func() (any, error) {
			return certify.Rate(ctx, certify.Problem{Optimizer: control.Nesterov(0.05, 0.999), Batch: 100}, certify.Settings{})
		},
		"bode": func() (any, error) {
			return figures.BodePlot(figures.Loop{Optimizer: control.HeavyBall(0.5, 0.8)}, figures.Loop{Optimizer: control.Nesterov(0.5, 0.8)})
		},
		"lqr": func() (any, error) {
			return simulate.Run(ctx, simulate.Langevin{Objective: cost, Noise: noise}, simulate.Settings{Time: 5, Paths: 200, Step: 0.02})
		},
		"logistic": func() (any, error) {
			return simulate.Run(ctx, simulate.Langevin{Objective: loss, Damping: 0.5, Noise: noise}, simulate.Settings{Time: 25, Paths: 100, Step: 0.25})
		},
	} {
		b.Run(name, func(b *testing.B) {
			e := &explorer{screen: &page{}, draw: draw}
			for b.Loop() {
				Must(e.frame())
			}
		})
	}
}
