package risk

import (
	"cmp"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/numeric/round"
)

// Trial is the final loss at one learning rate.
type Trial struct {
	LR, Loss float64
	// StdErr is 0 unless the loss is the mean of several runs.
	StdErr float64
}

// score ranks trials. Rare bad batches make a measured mean too low more often than too
// high, so a learning rate has to win by its error bar.
func (t Trial) score() float64 { return t.Loss + 2*t.StdErr }

// wild reports whether a few of the runs make the mean.
func (t Trial) wild() bool { return t.StdErr > 0.1*t.Loss }

func byLR(a, b Trial) int { return cmp.Compare(a.LR, b.LR) }

// nearBest is the share of the best loss that the range of good learning rates allows.
const nearBest = 1.05

// A line is the final loss against the learning rate, as far as it has been tried.
type line struct {
	// try fills in the trials' losses. It takes many at once for the price of few.
	try func(trials []Trial) error
	// No learning rate above top is tried.
	top float64
	// start is the loss at learning rate 0. Losses below floor are rounding, and count as floor.
	start, floor float64
	// trials rise in learning rate.
	trials []Trial
	// err is the first failure, after which nothing more is tried.
	err error
}

// series returns n numbers in the given ratio, rounded so that they print as they are.
func series(first, ratio float64, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = round.Nearest(first*math.Pow(ratio, float64(i)), 4)
	}
	return values
}

// between returns a series of n numbers strictly between two others.
func between(low, high float64, n int) []float64 {
	ratio := math.Pow(high/low, 1/float64(n+1))
	return series(low*ratio, ratio, n)
}

// add tries those of the learning rates that are new, and reports whether there were any.
func (l *line) add(lrs []float64) bool {
	var fresh []Trial
	for _, lr := range lrs {
		lr = min(lr, l.top)
		if same := func(t Trial) bool { return t.LR == lr }; !slices.ContainsFunc(l.trials, same) && !slices.ContainsFunc(fresh, same) {
			fresh = append(fresh, Trial{LR: lr})
		}
	}
	if len(fresh) == 0 || l.err != nil {
		return false
	}
	l.err = l.try(fresh)
	for _, t := range fresh {
		if t.Loss < l.floor {
			t.Loss, t.StdErr = l.floor, 0
		}
		l.trials = append(l.trials, t)
	}
	slices.SortFunc(l.trials, byLR)
	return l.err == nil
}

// around returns the ends of the trials next to trial i whose score is at most level.
func (l *line) around(i int, level float64) (first, last int) {
	for first = i; first > 0 && l.trials[first-1].score() <= level; {
		first--
	}
	for last = i; last+1 < len(l.trials) && l.trials[last+1].score() <= level; {
		last++
	}
	return first, last
}

// bestAt is the index of the best trial. Where many reach the least loss that there is, it is the middle one.
func (l *line) bestAt() int {
	const tie = 1 + 1e-12
	i := 0
	for j, t := range l.trials {
		if t.score() < l.trials[i].score() {
			i = j
		} else if t.wild() && t.score() > 1.5*l.trials[i].score() {
			break // Higher learning rates that look better were only lucky.
		}
	}
	first, last := l.around(i, tie*l.trials[i].score())
	if math.IsInf(l.trials[i].score(), 1) {
		return first
	}
	middle, _ := slices.BinarySearchFunc(l.trials, math.Sqrt(l.trials[first].LR)*math.Sqrt(l.trials[last].LR), func(t Trial, lr float64) int { return cmp.Compare(t.LR, lr) })
	return max(first, min(middle, last))
}

func (l *line) best() Trial { return l.trials[l.bestAt()] }

// near returns the ends of the trials about the best that are near it.
func (l *line) near() (first, last int) {
	i := l.bestAt()
	return l.around(i, nearBest*l.trials[i].score())
}

// enclose extends the trials, in the given ratio, until worse ones lie on both sides of those near the best.
func (l *line) enclose(ratio float64) {
	const most = 8 // The loss is flat if so many series do not end the range.
	for range most {
		first, last := l.near()
		// Where rare batches make the means, they are too noisy to rise steadily, and all may be far above the best.
		hopeless := !(l.best().score() < l.start) || l.trials[0].wild()
		// Far enough down, training does nothing.
		idle := math.Abs(l.trials[0].Loss-l.start) < 1e-4*l.start && l.trials[0].LR < l.trials[len(l.trials)-1].LR/1e4
		switch low, high := l.trials[0].LR, l.trials[len(l.trials)-1].LR; {
		case !idle && (hopeless || first == 0 && (nearBest*l.best().score() < l.start || l.bestAt() == 0)):
			l.add(series(low/ratio, 1/ratio, minibatch.Width))
		case last == len(l.trials)-1 && l.add(series(high*ratio, ratio, minibatch.Width)):
		default:
			return
		}
	}
}

// refine tries n learning rates at a time about the best, for at most so many rounds,
// until less than the share tol of the loss is left to gain.
func (l *line) refine(n, rounds int, tol float64) {
	for range rounds {
		i := l.bestAt()
		at := func(j int) Trial { return l.trials[max(0, min(j, len(l.trials)-1))] }
		// The loss falls gently toward its minimum, and may end in a cliff. So the slope on
		// the left bounds the gain, unless the minimum lies between two equal trials.
		gain := max(at(i-1).score()-at(i).score(), (at(i-2).score()-at(i).score())/8)
		if !(gain > tol*at(i).score()) || !l.add(between(at(i-1).LR, at(i+1).LR, n)) {
			return
		}
	}
}

// crossing returns the learning rate at which the score passes level, between trial i and its
// neighbour on the given side. Each of the rounds tries n more.
func (l *line) crossing(i, side int, level float64, n, rounds int) float64 {
	if i+side < 0 || i+side == len(l.trials) {
		return l.trials[i].LR
	}
	inside, outside := l.trials[i], l.trials[i+side]
	for ; rounds > 0 && l.add(between(inside.LR, outside.LR, n)); rounds-- {
		for i = slices.Index(l.trials, inside); l.trials[i+side].score() <= level; {
			i += side
		}
		inside, outside = l.trials[i], l.trials[i+side]
	}
	share := math.Log(level/inside.score()) / math.Log(outside.score()/inside.score())
	if !(share > 0) {
		return inside.LR
	}
	return round.Nearest(inside.LR*math.Pow(outside.LR/inside.LR, share), 4)
}

// goodRange returns the learning rates about the best whose loss is near it.
func (l *line) goodRange(n, rounds int) (ends [2]float64) {
	best := l.best()
	for side := range ends {
		first, last := l.around(slices.Index(l.trials, best), nearBest*best.score())
		ends[side] = l.crossing([]int{first, last}[side], 2*side-1, nearBest*best.score(), n, rounds)
	}
	if l.start <= nearBest*best.score() && ends[0] == l.trials[0].LR {
		ends[0] = 0
	}
	return ends
}
