package risk

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

// trained adds to a task how the problem draws batches and decays weights.
func trained(t minibatch.Task, p certify.Problem) *minibatch.Task {
	t.Batch, t.Sampling, t.DropLast = cmp.Or(p.Batch, t.Population()), p.Sampling, p.DropLast
	t.WeightDecay, t.LabelNoise = p.WeightDecay, p.LabelNoise
	return &t
}

func (r *run) task() (*minibatch.Task, error) {
	shared, err := r.data.task()
	if err != nil {
		return nil, err
	}
	t := trained(shared, r.Problem)
	if r.Average.Kind != "" {
		t.Average = r.Average.weight
	}
	return t, nil
}

// lane is an optimizer under the schedules.
func (s *Settings) lane(o control.Optimizer) minibatch.Lane {
	lane := minibatch.Lane{Optimizer: o, Buffered: s.Momentum != nil}
	if s.LR != nil || s.Momentum != nil {
		lane.At = func(step int) (lr, momentum float64) { return s.at(&o, step) }
	}
	return lane
}

// affordable is how many runs, of the given cost each, the work pays for.
func affordable(work, cost float64, least, most int) int {
	return max(least, int(min(work/cost, float64(most))))
}

// measure sets a curve's losses to the means of many runs.
func (s *Settings) measure(ctx context.Context, t *minibatch.Task, o control.Optimizer, c *Curve) error {
	const work, least, most = 1e9, 8, 4096
	last, record := c.Steps[len(c.Steps)-1], t.StepCost(1)
	if t.Loss == nil { // It takes a pass over the data.
		record *= float64(t.Epoch())
	}
	runs := affordable(work, float64(last)*t.StepCost(1)+float64(len(c.Steps))*record+float64(t.Population()), least, most)
	plan := minibatch.Runs{Lanes: []minibatch.Lane{s.lane(o)}, Records: c.Steps, Threads: s.Threads}
	plan.Swarm = min(swarmOf(t, runs), 256)
	runs -= runs % plan.Swarm
	plan.Tick = minibatch.Ticker(s.Progress, runs, last)
	curves := plan.NewCurves()
	err := t.Measure(ctx, plan, curves, runs/plan.Swarm)
	c.Risk, c.StdErr, c.Runs = curves[0].Loss, curves[0].StdErr, runs
	return err
}

// racers is the number of runs whose mean is to reach a target.
const racers = 32

// race answers a goal by runs.
func (r *run) race(ctx context.Context, g Goal) (Point, error) {
	if !g.BestLR {
		return r.raceAlone(ctx, g)
	}
	p := Point{Batch: r.batch(), Outcome: Diverges, Steady: math.Inf(1)}
	top, err := certify.MaxLR(ctx, r.Problem, certify.Settings{Threads: r.Threads})
	if err != nil || top == 0 {
		return p, err
	}
	// The first series spans four decades, and the second the winner's neighbours.
	const wide, narrow = 1.85, 1.085
	p.Outcome, p.Steady = TooSlow, math.NaN()
	for _, ratio := range []float64{wide, narrow} {
		lrs := series(top/ratio, 1/ratio, minibatch.Width)
		winner, steps, _, err := r.firstAcross(ctx, lrs, g)
		if err != nil || winner < 0 {
			return p, err
		}
		p.Outcome, p.LR, p.Steps = Reached, lrs[winner], steps
		top, g.MaxSteps = min(top, wide*p.LR), steps
	}
	return p, nil
}

// raceAlone runs at the run's own learning rate, until the loss has reached the target or has settled.
func (r *run) raceAlone(ctx context.Context, g Goal) (Point, error) {
	p, final := r.tooSlow(), r.final(r.Problem)
	p.LR = r.Optimizer.LR
	last, outcome := float64(r.settled()), Stopped
	if final.Optimizer.LR > 0 {
		rate, err := certify.Rate(ctx, final, certify.Settings{Method: certify.MethodEstimate, Threads: r.Threads})
		if err != nil {
			return p, err
		}
		const decades = 10
		if outcome = Floor; !rate.Converges() {
			outcome, p.Steady = Diverges, math.Inf(1)
		} else if last += decades * rate.StepsPerDecade(); r.Labels == nil {
			last, p.Steady = math.Inf(1), 0
		}
	}
	if last <= float64(g.MaxSteps) && (r.Average.Kind == "" || outcome == Diverges) {
		g.MaxSteps, p.Outcome = int(last), outcome
	}
	winner, steps, loss, err := r.firstAcross(ctx, []float64{p.LR}, g)
	switch {
	case winner == 0:
		p.Outcome, p.Steps = Reached, steps
	case math.IsInf(loss, 1):
		p.Outcome = Diverges
	case p.Outcome == Floor:
		p.Steady = loss
	}
	return p, err
}

// firstAcross runs the learning rates side by side, until the mean loss of one is below the
// target by two standard errors. It returns that one or −1, the steps, and the least such loss.
func (r *run) firstAcross(ctx context.Context, lrs []float64, g Goal) (winner, steps int, loss float64, err error) {
	t, err := r.task()
	if err != nil {
		return -1, 0, 0, err
	}
	if err := memory.Budget(0).Afford(racers*t.PathSize(len(lrs)), "the runs"); err != nil {
		return -1, 0, 0, err
	}
	e := kernel.New(1)
	var lanes []minibatch.Lane
	for _, lr := range lrs {
		lanes = append(lanes, r.lane(r.withLR(lr).Optimizer))
	}
	paths, losses := make([]minibatch.Path, racers), make([][racers]float64, len(lrs))
	for i := range paths {
		if paths[i], err = t.NewPath(e, lanes, i); err != nil {
			return -1, 0, 0, err
		}
	}
	for bounds := make([]float64, len(lrs)); steps < g.MaxSteps && !math.IsInf(loss, 1) && ctx.Err() == nil; {
		for i, path := range paths {
			path.Step()
			path.Record()
			for lane, loss := range path.Losses() {
				losses[lane][i] = loss
			}
		}
		if steps++; r.Progress != nil {
			r.Progress(steps, 0)
		}
		for lane := range bounds {
			mean, deviation := stat.MeanStdDev(losses[lane][:], nil)
			bounds[lane] = finiteOrInf(mean + 2*deviation/math.Sqrt(racers))
		}
		if loss = slices.Min(bounds); loss <= g.Target {
			return slices.Index(bounds, loss), steps, loss, nil
		}
	}
	return -1, steps, loss, ctx.Err()
}

func finiteOrInf(x float64) float64 {
	if math.IsNaN(x) {
		return math.Inf(1)
	}
	return x
}
