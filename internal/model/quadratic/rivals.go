package quadratic

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/rows"
)

// A rival is a fixed Jacobian that the user's problem includes and the proof's
// model does not. No search goes above its exact gap.
type rival struct {
	model.Model
	// stiffen is true if the case's perturbation is yet to be applied.
	stiffen bool
	// slow marks one whose slowest modes the user gave up. It only has to converge.
	slow bool
	// reason says why its divergence is that of the loss.
	reason string
}

func (r rival) of(c model.Case) model.Case {
	if r.stiffen {
		return stiffest(c)
	}
	return c.Nominal()
}

// allows reports whether the rival leaves room for the gap.
func (r rival) allows(ctx context.Context, c model.Case, gap float64, o model.Options) (bool, error) {
	if r.slow {
		gap = 0
	}
	return r.Reaches(ctx, r.of(c), gap, o)
}

const (
	unbinnedReason = "the loss diverges as it was given, before its eigenvalues were rounded down into bins"
	uncutReason    = "the loss diverges as it was given, with the minibatch noise of the directions that count as zero"
)

// keepUncut sets uncut, if s.ZeroBelow cut off directions above faint. The user
// accepts that those are slow, but their noise can also make a run diverge.
func (l *Loss) keepUncut(s Settings, faint float64, build func(Settings) (*Loss, error)) error {
	if s.ZeroBelow <= 2*faint { // The factor ends the recursion, whatever the rounding of faint.
		return nil
	}
	s.ZeroBelow = faint
	uncut, err := build(s)
	if err == nil && uncut.summary.Dimension > l.summary.Dimension {
		l.uncut = uncut
	}
	return err
}

// originals are the loss as it was given, before bins or zeroBelow took curvature from it.
func (l *Loss) originals() (list []rival) {
	if l.unbinned != nil {
		list = append(list, rival{Model: l.unbinned.noise, stiffen: true, reason: unbinnedReason})
	}
	if l.uncut != nil {
		list = append(list, rival{Model: l.uncut.noise, stiffen: true, slow: true, reason: uncutReason})
	}
	return list
}

// hiddenDivergence finds out whether one of the originals diverges.
func (l *Loss) hiddenDivergence(ctx context.Context, c model.Case, o model.Options) (f model.Finding, diverges bool, err error) {
	for _, r := range l.originals() {
		if ok, err := r.allows(ctx, c, 0, o); err != nil {
			return f, false, err
		} else if !ok {
			f.Estimate, err = r.Locate(ctx, r.of(c), o)
			f.Verdict, f.Ceiling, f.Reason = model.Diverges, f.Gap, r.reason
			return f, true, err
		}
	}
	return f, false, nil
}

// rivals are the originals, and data with its longest rows loaded.
func (l *Loss) rivals(ctx context.Context, c model.Case) ([]rival, error) {
	list, focuses := l.originals(), l.focuses(c)
	if focuses == nil {
		return list, nil
	}
	principal, err := l.principal()
	if err != nil {
		return nil, err
	}
	for _, focus := range focuses {
		loaded, err := rows.Constant{Delta1: c.Delta1, Delta2: c.Delta2, Focus: focus}.Of(ctx, principal, l.Rows.Outputs())
		if err != nil {
			return nil, err
		}
		list = append(list, rival{Model: loaded})
	}
	return list, nil
}

// focuses are the values of [rows.Constant.Focus] to try: a few long rows, and the longest alone.
// Such an M leaves the range of J, which the proof assumes it does not. It adds
// up to δ₁√N/2 times a typical row to one sample, so it matters on large data.
func (l *Loss) focuses(c model.Case) []float64 {
	if c.Delta1 == 0 || c.FirstOrder || c.RangeOnly || c.Batch == l.summary.Samples || !l.perturbable() {
		return nil
	}
	return []float64{4, 1000}
}

// perturbable reports whether the loss is data that can be decomposed again in about a second.
func (l *Loss) perturbable() bool {
	const mostWork = 2e8 // Rows × rank².
	return l.Rows != nil && !l.isPart() && float64(l.summary.Samples)*float64(l.Rows.Outputs())*math.Pow(float64(l.summary.Dimension), 2) <= mostWork
}

// principal returns the data in its eigenbasis, to be perturbed.
func (l *Loss) principal() (*mat.Dense, error) {
	if err := l.Rows.AffordCopies(1, "a perturbed copy of the data"); err != nil {
		return nil, err
	}
	return l.Rows.Principal(), nil
}
