// Langevin times one Euler-Maruyama ensemble for compare.py. It reads a job as
// JSON on standard input, and prints the least time of three runs with the result.
package main

import (
	"context"
	"encoding/json"
	"log"
	"math"
	"os"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
)

type job struct {
	X, A, F, Q, R    [][]float64
	Y                []float64
	Covariance, Step float64
	Paths, Steps     int
}

func dense(rows [][]float64) *mat.Dense {
	return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
}

func (j job) objective(ctx context.Context) (objective.Objective, error) {
	if j.X != nil {
		return objective.NewLogistic(ctx, dense(j.X), j.Y)
	}
	return objective.NewLQR(ctx, dense(j.A), dense(j.F), dense(j.Q), dense(j.R))
}

func run(ctx context.Context) error {
	var j job
	if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return err
	}
	o, err := j.objective(ctx)
	if err != nil {
		return err
	}
	// Like the peers, it measures h at the end only.
	settings := simulate.Settings{Time: j.Step * float64(j.Steps), Step: j.Step, Paths: j.Paths, Integrator: simulate.EulerMaruyama, Records: 1}
	var e *simulate.Ensemble
	best := math.Inf(1)
	for range 3 {
		start := time.Now()
		if e, err = simulate.Run(ctx, simulate.Langevin{Objective: o, Noise: simulate.Noise{Covariance: j.Covariance}}, settings); err != nil {
			return err
		}
		best = min(best, time.Since(start).Seconds())
	}
	h, _ := e.Last()
	return json.NewEncoder(os.Stdout).Encode(map[string]float64{"seconds": best, "mean": h.Mean, "stderr": h.StdErr})
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
