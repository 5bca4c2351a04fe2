package certify

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"runtime"

	"github.com/optcert/optcert/internal/model"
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

// allows reports whether o has a gap above floor, within the cap on the risk.
func (d *designer) allows(o control.Optimizer, floor, maxRisk float64) (bool, error) {
	t := d.task.with(o)
	if t == nil {
		return false, nil
	}
	options := t.options.Locating()
	options.Threads = 1
	ok, err := t.search.Reaches(d.ctx, t.setting, floor, options)
	if !ok || err != nil || maxRisk == 0 {
		return ok, err
	}
	bound := maxRisk / t.setting.LabelNoise * (1 - 1e-12)
	if t.setting.Uncertain() {
		bound *= 1 - max(t.options.Tol/2, 1e-5) // The proved bound is a little above the least.
	}
	judge, ok := t.search.(model.RiskJudge)
	return ok && judge.RiskBelow(d.ctx, t.setting, bound, options), d.ctx.Err()
}

// above returns the gap of o if [designer.allows] it, and 0 otherwise.
func (d *designer) above(o control.Optimizer, floor, maxRisk, tol float64) (float64, error) {
	if ok, err := d.allows(o, floor, maxRisk); !ok || err != nil {
		return 0, err
	}
	t := d.task.with(o)
	at, err := t.search.Locate(d.ctx, t.setting, model.Options{Tol: tol, Backend: t.options.Backend, Threads: 1})
	return at.Gap, err
}

// populate draws momenta and look-aheads over all that can pay, each with about
// the largest learning rate that it allows.
func (d *designer) populate(rng *rand.Rand, kind control.Kind, maxRisk float64, size int) ([]search.Member, error) {
	s := d.task.summary
	longest := 2 + 0.6*math.Log(s.Largest/s.Smallest) // Polyak's 1/(1 − β) is √κ/4.
	members := make([]search.Member, size)
	for i := range members {
		memory := longest * (float64(i) + rng.Float64()) / float64(size)
		at := search.Point{math.Log(4/s.Largest) - rng.Float64(), memory, rng.Float64() * (1 + memory)}
		for step := 0.5; members[i].Score == 0 && step < 10; step *= 1.2 {
			at[0] -= step
			score, err := d.above(settingsAt(kind, at), 0, maxRisk, 1e-2)
			if err != nil {
				return nil, err
			}
			members[i] = search.Member{At: at, Score: score}
		}
	}
	return members, nil
}

// search returns the result of a family's best member.
func (d *designer) search(kind control.Kind, maxRisk float64, starts ...*Result) (*Result, error) {
	defer func() { d.done++ }()
	best, err := d.evolve(kind, maxRisk, starts)
	if best.Score == 0 || err != nil {
		tuning, err := d.task.with(control.Optimizer{Kind: kind, LR: 1}).untunable(d.ctx, err)
		if maxRisk > 0 && tuning.Status == NoCertificate && d.converges(kind) {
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
		if ok, _ := d.allows(short, best.Score*(1-d.task.options.Tol/4), maxRisk); ok {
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

func (d *designer) evolve(kind control.Kind, maxRisk float64, starts []*Result) (search.Member, error) {
	rng, size := rand.New(rand.NewPCG(1, 1)), 16
	if kind == control.KindLookahead {
		size = 28
	}
	members, err := d.populate(rng, kind, maxRisk, size)
	if err != nil {
		return search.Member{}, err
	}
	for _, r := range starts {
		if r.Converges() {
			members = append(members, search.Member{At: pointOf(r.Model.Optimizer), Score: r.Gap})
		}
	}
	err = search.Evolution{
		Above: func(at search.Point, floor, tol float64) (float64, error) {
			return d.above(settingsAt(kind, at), floor, maxRisk, tol)
		},
		Tol: d.task.options.Tol / 4, Threads: cmp.Or(d.task.options.Threads, runtime.GOMAXPROCS(0)),
		Progress: func(share float64) {
			if d.progress != nil {
				d.progress(100*d.done+int(100*share), 100*d.searches)
			}
		},
	}.Run(d.ctx, rng, members)
	return members[0], err
}
