package certify

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/optcert/optcert/internal/numeric/jobs"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
)

// designer searches a family's settings in the coordinates log lr, −log(1 − β)
// and asinh γ, in which the ridges of the gap are nearly straight.
type designer struct {
	ctx  context.Context
	task *task
	// kind is the family being searched, and maxRisk the cap on its risk, or 0.
	kind    control.Kind
	maxRisk float64
	// cuts tighten the relaxation of a costly loss. They hold for every family.
	cuts     []any
	cutCount int

	progress       result.Progress
	done, searches int
}

func settingsAt(kind control.Kind, at search.Point) control.Optimizer {
	o := control.Optimizer{Kind: kind, LR: math.Exp(at[0]), Momentum: -math.Expm1(-math.Abs(at[1]))}
	if kind == control.KindLookahead {
		o.Lookahead = math.Sinh(at[2])
	}
	return o
}

func pointOf(o control.Optimizer) search.Point {
	return search.Point{math.Log(o.LR), -math.Log1p(-o.Momentum), math.Asinh(lookahead(o))}
}

// lookahead is γ of a method that a design can choose.
func lookahead(o control.Optimizer) float64 {
	if o.Kind == control.KindNesterov {
		return o.Momentum
	}
	return o.Lookahead
}

// settle scores the members afresh. One that is not allowed has its learning
// rate lowered until it is, by growing steps in the logarithm.
func (d *designer) settle(members []search.Member, first, growth, tol float64) error {
	return jobs.Run(d.ctx, len(members), d.task.options.Threads, nil, func(_ context.Context, i int) (err error) {
		m := &members[i]
		m.Score, err = d.above(m.At, 0, tol)
		for step := first; err == nil && m.Score == 0 && step < 10; step *= growth {
			m.At[0] -= step
			m.Score, err = d.above(m.At, 0, tol)
		}
		return err
	})
}

// Below the spread onePeak the members are on one peak, and fewer climb it as surely.
const onePeak = 0.01

// population returns the number of members at first and at last. On random problems, a
// quarter fewer at last sometimes stalled on a ridge.
func (d *designer) population() (most, fewest int) {
	if d.kind == control.KindLookahead {
		return 28, 16
	}
	return 16, 10
}

// populate draws momenta and look-aheads over all that can pay, each with about
// the largest learning rate that it allows. The given starts join them.
func (d *designer) populate(rng *rand.Rand, starts []*Result) ([]search.Member, error) {
	s := d.task.summary
	size, _ := d.population()
	longest := 2 + 0.6*math.Log(s.Largest/s.Smallest) // Polyak's 1/(1 − β) is √κ/4.
	members := make([]search.Member, size)
	for i := range members {
		memory := longest * (float64(i) + rng.Float64()) / float64(size)
		members[i].At = search.Point{math.Log(4/s.Largest) - 0.5 - rng.Float64(), memory, rng.Float64() * (1 + memory)}
	}
	for _, r := range starts {
		if r.Converges() {
			members = append(members, search.Member{At: pointOf(r.Model.Optimizer)})
		}
	}
	return members, d.settle(members, 0.6, 1.2, 1e-2)
}

// search returns the result of a family's best member.
func (d *designer) search(kind control.Kind, starts ...*Result) (*Result, error) {
	defer func() { d.done++ }()
	d.kind = kind
	best, err := d.evolve(starts)
	if best.Score == 0 || err != nil {
		tuning, err := d.task.with(control.Optimizer{Kind: kind, LR: 1}).untunable(d.ctx, err)
		if d.maxRisk > 0 && tuning.Status == NoCertificate && d.converges(kind) {
			tuning.Reason = "no setting that was tried has a certificate within the cap on the risk"
		}
		return tuning.Result, err
	}
	// Round the settings as far as the rate allows: it can fall steeply beside the best.
	o := settingsAt(kind, best.At)
	for digits := 3; digits < 17; digits++ {
		short := o
		short.LR, short.Lookahead = round.Nearest(o.LR, digits), round.Nearest(o.Lookahead, digits)
		short.Momentum = round.Nearest(o.Momentum, min(digits+int(math.Abs(best.At[1])/math.Ln10), 17))
		if ok, _ := d.allows(short, best.Score*(1-d.task.options.Tol/4), false); ok {
			o = short
			break
		}
	}
	return d.task.with(o).rate(d.ctx)
}

// converges reports whether some learning rate has a gap without momentum, whatever its risk.
func (d *designer) converges(kind control.Kind) bool {
	return newCurve(d.ctx, d.task.with(control.Optimizer{Kind: kind, LR: 1})).edge() > 0
}

// An evolution pauses to test its leader when the spread of its scores is firstSpread, and whenever it has fallen by spreadRatio.
const firstSpread, spreadRatio = 0.1, 6

// evolve maximises the relaxed gap, which is nowhere below the true one, and tightens
// the relaxation until the two agree at the leader. So that is the true gap's leader too.
func (d *designer) evolve(starts []*Result) (search.Member, error) {
	rng, last := rand.New(rand.NewPCG(1, 1)), d.task.options.Tol/4
	members, err := d.populate(rng, starts)
	evolution := search.Evolution{Above: d.above, Tol: max(firstSpread, last), Threads: d.task.options.Threads, Progress: d.report}
	for err == nil {
		if err = evolution.Run(d.ctx, rng, members); err != nil || members[0].Score == 0 {
			break
		}
		var gap float64
		var tightened bool
		switch gap, tightened, err = d.tighten(members[0], evolution.Tol); {
		case tightened:
			err = d.settle(members, evolution.Tol/4, 2, evolution.Tol/8)
		case evolution.Tol == last:
			return search.Member{At: members[0].At, Score: max(gap, search.Tiny)}, err
		default:
			if evolution.Tol = max(evolution.Tol/spreadRatio, last); evolution.Tol < onePeak {
				_, fewest := d.population()
				members = members[:max(fewest, len(members)*7/10)]
			}
		}
	}
	return search.Member{}, err
}

// report tells how far a family's spread has fallen.
func (d *designer) report(spread float64) {
	if d.progress != nil {
		d.progress(100*d.done+int(100*math.Log(spread)/math.Log(d.task.options.Tol/4)), 100*d.searches)
	}
}
