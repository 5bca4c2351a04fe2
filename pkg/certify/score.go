package certify

import (
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/control"
)

// A design scores its trials by a relaxation where the model has one: a cheap bound above
// the gap, which cuts from a few exact answers make tight where it matters.

// Only the latest keptCuts are kept, since earlier ones are far from where the search has got to. After
// maxCuts, which is several times what a design needs, it asks for true gaps only.
const keptCuts, maxCuts = 10, 200

// options are those for one of many questions that are asked side by side.
func (d *designer) options(tol float64, relax bool) model.Options {
	o := d.task.options
	o.Tol, o.Threads, o.Relax, o.Cuts = tol, 1, relax && d.cutCount < maxCuts, d.cuts
	return o
}

// allows reports whether o has a gap above floor, within the cap on the risk.
func (d *designer) allows(o control.Optimizer, floor float64, relax bool) (bool, error) {
	t := d.task.with(o)
	if t == nil {
		return false, nil
	}
	options := d.options(t.options.Locating().Tol, relax)
	if ok, err := t.search.Reaches(d.ctx, t.setting, floor, options); !ok || err != nil {
		return false, err
	}
	ok, _ := d.withinCap(t, options)
	return ok, d.ctx.Err()
}

// withinCap reports whether a task that converges keeps any cap on the risk.
func (d *designer) withinCap(t *task, options model.Options) (ok bool, cut any) {
	judge, judges := t.search.(model.RiskJudge)
	if d.maxRisk == 0 || !judges {
		return d.maxRisk == 0, nil
	}
	bound := d.maxRisk / t.setting.LabelNoise * (1 - 1e-12)
	if t.setting.Uncertain() {
		bound *= 1 - max(t.options.Tol/2, 1e-5) // The proved bound is a little above the least.
	}
	return judge.RiskBelow(d.ctx, t.setting, bound, options)
}

// above is [search.Evolution.Above] for the relaxed gap, within the cap on the risk.
func (d *designer) above(at search.Point, floor, tol float64) (float64, error) {
	o := settingsAt(d.kind, at)
	t := d.task.with(o)
	if t == nil || d.maxRisk > 0 {
		if ok, err := d.allows(o, floor, true); !ok || err != nil {
			return 0, err
		}
	}
	options := d.options(tol, true)
	options.Floor = max(floor, search.Tiny)
	estimate, err := t.search.Locate(d.ctx, t.setting, options)
	return max(estimate.Gap, 0), err
}

// tighten adds a cut if a member's true gap falls short of its score by more than tol, or its true risk is over the cap.
// It returns the true gap.
func (d *designer) tighten(m search.Member, tol float64) (gap float64, added bool, err error) {
	t := d.task.with(settingsAt(d.kind, m.At))
	options := t.options
	options.Tol = tol / 8
	at, err := t.search.Locate(d.ctx, t.setting, options)
	ok, cut := at.Gap > m.Score*(1-tol), at.Cut
	if ok && options.Prove { // A model may also keep a distance from the edge, for the proof's sake.
		ok, err = t.search.Reaches(d.ctx, t.setting, search.Tiny, options)
	}
	if ok {
		ok, cut = d.withinCap(t, options)
	}
	if ok || err != nil || cut == nil || d.cutCount == maxCuts {
		return at.Gap, false, err
	}
	d.cuts = append(d.cuts[max(len(d.cuts)+1-keptCuts, 0):], cut)
	d.cutCount++
	return at.Gap, true, nil
}
