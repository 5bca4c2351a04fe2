package risk

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/control"
)

// A shape is all the settings of training but the learning rate.
type shape struct {
	optimizer control.Optimizer
	// decay is empty for a constant learning rate. The warm-up reaches the peak in so many steps.
	decay  Shape
	warmUp int
}

// schedule is the factor on the peak learning rate, or nil for a constant one.
func (s shape) schedule(steps int) Schedule {
	switch end := (Knot{Step: steps, Shape: s.decay}); {
	case s.decay == "":
		return nil
	case s.warmUp <= 1:
		return Schedule{{Value: 1}, end}
	default:
		return Schedule{{Value: 1 / float64(s.warmUp)}, {Step: s.warmUp - 1, Value: 1}, end}
	}
}

func (s shape) at(lr float64) control.Optimizer {
	s.optimizer.LR = lr
	return s.optimizer
}

// The momenta that are tried first. Their memories 1/(1 − β) are about a factor 2 apart.
func momenta() []float64 { return []float64{0, 0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995} }

// The warm-ups that are tried, as shares of the budget. The first is tried with every momentum.
func warmUps() []float64 { return []float64{0.05, 0.01, 0.2} }

// linesPerKind is about the work for one kind of optimizer, in rough searches of the learning rate.
func (t *tuner) linesPerKind() int {
	const finishing, refining = 10, 4
	lines := 1
	if t.Momentum {
		lines = len(momenta()) + refining
	}
	if t.Schedule {
		lines = 2*lines + 2*len(warmUps())
	}
	return lines + finishing
}

// surveyed is a shape with the least loss of a rough search.
type surveyed struct {
	shape
	loss float64
}

// A surveyor compares shapes by rough searches of the learning rate.
type surveyor struct {
	*tuner
	// shapes are in order, with the best first.
	shapes []surveyed
	err    error
}

// survey searches the shapes of an optimizer's kind, and returns them with the best first.
func (t *tuner) survey(ctx context.Context, o control.Optimizer) ([]surveyed, error) {
	if !t.Momentum && !t.Schedule {
		return []surveyed{{shape: shape{optimizer: o}}}, nil
	}
	s, usual := surveyor{tuner: t}, shape{decay: Linear, warmUp: t.warmUp(warmUps()[0])}
	for _, usual.optimizer = range t.optimizers(o) {
		s.try(ctx, usual)
	}
	if s.err != nil {
		return nil, s.err
	}
	for _, factor := range []float64{1.5, 1.2} {
		centre := s.shapes[0].optimizer
		for _, memory := range []float64{factor, 1 / factor} {
			usual.optimizer = centre
			usual.optimizer.Momentum = round.Nearest(1-round.Nearest((1-centre.Momentum)/memory, 2), 8)
			if t.Momentum && usual.optimizer.Momentum >= 0 {
				s.try(ctx, usual)
			}
		}
	}
	var variants []shape
	for _, share := range warmUps() {
		variants = append(variants, shape{s.shapes[0].optimizer, Cosine, t.warmUp(share)}, shape{s.shapes[0].optimizer, Linear, t.warmUp(share)})
	}
	if t.Schedule {
		s.try(ctx, variants...)
	}
	return s.shapes, s.err
}

func (t *tuner) warmUp(share float64) int { return max(1, int(share*float64(t.Steps))) }

// optimizers lists the first guesses at the settings of o's kind.
func (t *tuner) optimizers(o control.Optimizer) (list []control.Optimizer) {
	if !t.Momentum {
		return []control.Optimizer{o}
	}
	if !t.Method && !slices.Contains(momenta(), o.Momentum) {
		list = append(list, o)
	}
	for _, o.Momentum = range momenta() {
		if o.Kind != control.KindLookahead || !t.Method {
			list = append(list, o)
			continue
		}
		// Looking ahead by a share of the memory gives that share of a step to the latest gradient.
		for _, share := range []float64{0.1, 0.4} {
			if o.Lookahead = round.Nearest(share/(1-o.Momentum), 2); o.Momentum >= 0.9 {
				list = append(list, o)
			}
		}
	}
	return list
}

// try searches an optimizer at a constant learning rate and, if schedules are wanted, in
// the given shapes. Their peaks stay below the learning rate at which the constant one blows up.
func (s *surveyor) try(ctx context.Context, shapes ...shape) {
	if s.err != nil {
		return
	}
	o := shapes[0].optimizer
	guess := s.guess
	if s.binned {
		guess = s.edge
	}
	edge, err := guess(ctx, o)
	if s.err = err; edge == 0 { // Nothing is stable, which the finish will find too.
		s.shapes = append(s.shapes, surveyed{shape{optimizer: o}, math.Inf(1)})
		return
	}
	l := s.search(ctx, shape{optimizer: o}, margin*edge, s.fullBatchEdge(o))
	if !s.Schedule {
		return
	}
	const blownUp = 100
	_, last := l.around(l.bestAt(), blownUp*s.start)
	top := l.trials[last].LR
	if !s.dear() {
		top = l.crossing(last, 1, blownUp*s.start, minibatch.Width, 1)
	}
	for _, scheduled := range shapes {
		s.search(ctx, scheduled, top, top)
	}
}

// search ranks a shape, if it is new.
func (s *surveyor) search(ctx context.Context, candidate shape, top, from float64) *line {
	l := s.scan(s.rough(ctx, candidate), top, min(top, from), wideRatio)
	s.refineRoughly(l)
	s.err = cmp.Or(s.err, l.err)
	s.advance(1)
	if slices.ContainsFunc(s.shapes, func(known surveyed) bool { return reflect.DeepEqual(known.shape, candidate) }) {
		return l
	}
	// A shape that comes later is less plain, so it has to gain something.
	loss, place := l.best().score(), 0
	for place < len(s.shapes) && !(loss < (1-1e-4)*s.shapes[place].loss) {
		place++
	}
	s.shapes = slices.Insert(s.shapes, place, surveyed{candidate, loss})
	return l
}

// fullBatchEdge is that of heavy ball, which other momentum methods and noise lower.
func (t *tuner) fullBatchEdge(o control.Optimizer) float64 { return 2 * (1 + o.Momentum) / t.largest }

// With the wide ratio one series spans four decades. With the narrow one it seldom needs refining.
const wideRatio, narrowRatio = 1.8, 1.3

func (t *tuner) newLine(try func([]Trial) error, top float64) *line {
	l := &line{try: try, top: top, start: t.start}
	if t.run == nil || t.run.Labels != nil { // Even labels that fit exactly are rounded, to 1e-16 of themselves.
		l.floor = 1e-24 * t.start
	}
	return l
}

// scan tries learning rates from the given one down, until they enclose the best.
func (t *tuner) scan(try func([]Trial) error, top, from, ratio float64) *line {
	l := t.newLine(try, top)
	l.add(series(from, 1/ratio, minibatch.Width))
	l.enclose(ratio)
	return l
}
