package rows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/certificate"
)

// A solution satisfies a task's inequality.
type solution struct {
	// p returns P, in the modes' own states.
	p           func() dd.Matrix
	multipliers []float64
	young
	omega, chi float64
}

// The exact checker does about quickExact products of long integers in a tenth of a second, and is given up to mostExact.
const quickExact, mostExact = 1e7, 1e8

// exactWork is the exact checker's on this data, with an optimizer of k states.
func (m *Model) exactWork(k int) float64 {
	rows, rank, cols := float64(m.u.Rows), float64(len(m.h)), float64(m.cols)
	work := 3*rows*rank*(rank+8) + 12*math.Pow(float64(k)*rank, 3)
	if rank < cols {
		work += 2 * rows * cols * (rank + 8)
	}
	return work
}

func (m *Model) exactlyCheckable(k int) bool { return m.exactWork(k) <= mostExact }

// byModes reports whether a proof of c must be one by [certificate.Modes], which is checked in
// float64. That alone covers the Jacobian set, and only an exact check covers Theorem 3.
func (m *Model) byModes(c model.Case) bool {
	if c.Uncertain() {
		return !c.FirstOrder
	}
	return !m.exactlyCheckable(c.Optimizer.Order())
}

// checkProofSize refuses a proof that cannot be checked, or not within seconds unless it was asked for.
func (m *Model) checkProofSize(c model.Case, o model.Options) error {
	rows, rank, k := m.u.Rows, len(m.h), c.Optimizer.Order()
	if !m.byModes(c) {
		if m.exactlyCheckable(k) {
			return nil
		}
		return fmt.Errorf("%w: Theorem 3 is checked in exact arithmetic, which would take too long on %d × %d data of rank %d", model.ErrOutOfReach, rows, m.cols, rank)
	}
	// The checker does about 2e9 multiplications in a second. Under uncertainty the search has taken longer than that already.
	order, unasked := float64(rank*(k+jacobianSet(c, m.rounding).inputs)), 2e9
	if c.Uncertain() {
		unasked *= 10
	}
	switch work := float64(rows)*float64(rank)*float64(3*rank+2*m.cols) + order*order*order/6; {
	case m.x == nil || order > certificate.MaxModesOrder:
		return fmt.Errorf("%w: %d × %d data of rank %d is past the checker's limits", model.ErrOutOfReach, rows, m.cols, rank)
	case m.rounding.skew >= maxSkew:
		return fmt.Errorf("%w: the data's columns are too nearly dependent for the checker's bounds on rounding", model.ErrOutOfReach)
	case work > unasked && !o.Prove:
		return fmt.Errorf("%w by default; ask for one with --certificate FILE or --method prove", model.ErrOutOfReach)
	}
	// The certificate's copy of the data with a slice header for each row, the whitened rows, the
	// inequality and a few copies of P. The collector, and the text of the file, can take as much again.
	const room, header = 2, 3
	numbers := float64(rows)*float64(m.cols+header+rank) + 2*float64(m.cols)*float64(rank) + order*order + 5*math.Pow(float64(k*rank), 2)
	if err := memory.Budget(0).Afford(room*numbers, "a proof"); err != nil {
		return fmt.Errorf("%w: %s", model.ErrOutOfReach, err.Error())
	}
	return nil
}

// Propose tries to prove gap, a little below at.Gap, where at comes from Locate.
func (m *Model) Propose(ctx context.Context, c model.Case, at model.Estimate, gap float64, o model.Options) (certificate.Proof, error) {
	_, err := m.solvesWhole(c, o)
	if err := cmp.Or(m.checkProofSize(c, o), err); err != nil {
		return certificate.Proof{}, err
	}
	e := kernel.New(o.Threads)
	defer e.Close()
	reference := gap
	if c.Uncertain() {
		reference = 0
	}
	t, err := m.newTask(ctx, e, c, reference)
	if err != nil {
		return certificate.Proof{}, err
	}
	end, _ := at.Hint.(optimum)
	byModes := m.byModes(c)
	s := end.solution // It holds for every smaller gap too.
	switch {
	case c.Uncertain() && s == nil && end.x == nil:
		err = errNotFeasible
	case c.Uncertain() && s == nil:
		s, err = t.solveByBackend(ctx, end, tauOf(gap), o)
	case c.Uncertain() && gap < at.Gap*(1-2*o.Tol): // Its check has failed, so the retreat buys a wider margin.
		t.spare = (1 - gap/at.Gap) / 100
		if end, err = t.climbInRounds(ctx, goal{enough: tauOf(gap), slack: gapSlack(t.spare)}, 0); end.tau > tauOf(gap) {
			s = end.solution
		}
	case !c.Uncertain() && o.ForceSDP:
		s, err = t.solveByBackend(ctx, optimum{}, 0, o)
	case !c.Uncertain():
		s, err = t.solveNominal(ctx, byModes)
		// A first try takes the far quicker check too, if its rounding is small beside the retreat.
		retreat := 1 - gap/at.Gap
		if err == nil && m.exactWork(t.k) > quickExact && retreat < o.Tol/2 && retreat > 100*m.rounding.skew && t.outweighsRounding(s) {
			byModes = true
		}
	}
	if errors.Is(err, errNearEdge) && gap < at.Gap*(1-mostRetreat) { // A smaller gap will not help.
		err = fmt.Errorf("%w: %w", model.ErrOutOfReach, err)
	}
	if err != nil {
		return certificate.Proof{}, err
	}
	return t.proof(s, byModes)
}

// solveByBackend has the backend solve the inequality, scaled at a nearby solution:
// the end of Locate's path, or without uncertainty that of the Lyapunov equations.
func (t *task) solveByBackend(ctx context.Context, near optimum, tau float64, o model.Options) (*solution, error) {
	q, err := t.whole(near.young)
	if err == nil && near.x == nil {
		near.x, err = q.guess(ctx)
	}
	if err != nil {
		return nil, err
	}
	x, err := q.solve(ctx, t.e, point{near.x, near.tau}, tau, o)
	if err != nil {
		return nil, err
	}
	return q.solution(ctx, x)
}

// The residuals of the linear system behind a proof, relative to its right side: what float64
// allows, for an exact check at any tolerance, and what is small beside a rounded check's own errors.
const exactResidual, roundedResidual = 1e-12, 1e-7

var errNearEdge = errors.New("the learning rate is too near the largest stable one for the checker's bounds on rounding; one that is 0.5% lower can be proved")

// solveNominal solves the Lyapunov equations, with a slack of at least |a|²/k.
func (t *task) solveNominal(ctx context.Context, byModes bool) (*solution, error) {
	d, residual := len(t.h), exactResidual
	if byModes {
		residual = roundedResidual
	}
	r, err := t.slack(ctx, t.e, t.phi, t.noise, make([]float64, d), slices.Repeat([]float64{1}, d), residual)
	if err != nil {
		return nil, err
	}
	if err := t.lyapunov(ctx, r); err != nil {
		return nil, err
	}
	s := &solution{p: func() dd.Matrix { return r }}
	if byModes && !t.outweighsRounding(s) {
		return nil, errNearEdge
	}
	return s, nil
}

// outweighsRounding reports whether solveNominal's slack is above what a check by modes adds to the noise.
func (t *task) outweighsRounding(s *solution) bool {
	return t.noise.gain*t.data.rounding.onNoise()*t.peakGain(s.p()) < 1/float64(t.k)
}

// peakGain is above the largest eigenvalue of W = BᵀPB.
func (t *task) peakGain(p dd.Matrix) (peak float64) {
	for i, mi := range t.modes {
		w := make([]float64, len(t.modes))
		for l, ml := range t.modes {
			for a, v := range mi.b {
				w[l] += v.Mul(p.Row(i*t.k + a)[l*t.k : (l+1)*t.k].Dot(ml.b)).Hi
			}
		}
		peak = max(peak, floats.Norm(w, 1))
	}
	return 1.01 * peak
}

// proof states a solution in a certificate's terms.
func (t *task) proof(s *solution, byModes bool) (proof certificate.Proof, err error) {
	if byModes {
		proof.Modes, err = t.byModes(s)
	} else {
		proof.Blocks = make([]certificate.Block, 1)
		proof.Blocks[0], err = t.exactBlock(s.p(), t.data.exact)
	}
	if err != nil {
		return certificate.Proof{}, err
	}
	for j, lambda := range s.multipliers {
		t.constraints[j].store(&proof, lambda)
	}
	return proof, nil
}

// byModes states all of a solution but the search's multipliers.
func (t *task) byModes(s *solution) (*certificate.Modes, error) {
	p := s.p()
	modes, err := t.roundedModes(p)
	if err != nil {
		return nil, err
	}
	if t.delta > 0 {
		modes.N = certificate.Factor{Peak: s.omega, Young: s.n}
	}
	modes.M = certificate.Factor{Peak: s.chi, Young: s.m}
	if t.mu == 0 { // M is only the rounding. Its bounds take half of the slack.
		skew := t.data.rounding.skew
		lambda := 1 / (4 * float64(t.k) * skew * skew)
		modes.M = certificate.Factor{Forward: lambda, Backward: lambda, Peak: t.peakGain(p), Young: skew}
	}
	return modes, nil
}

// roundedModes rounds each mode's basis, and changes P to make up for that.
func (s *system) roundedModes(p dd.Matrix) (*certificate.Modes, error) {
	k, out := s.k, &certificate.Modes{}
	changes := make([]dd.Matrix, len(s.modes))
	for i, m := range s.modes {
		stored := m.basis.Round()
		out.Bases, changes[i] = append(out.Bases, stored.Data), m.basis.T()
		if !dd.MatrixOf(stored).T().Solve(changes[i]) { // Now changes[i] is (basis·stored⁻¹)ᵀ.
			return nil, errSingular
		}
	}
	half := make(dd.Vector, p.Cols)
	for a := range p.Rows {
		clear(half)
		for b, v := range changes[a/k].Row(a % k) {
			half[:(a/k+1)*k].AddScaled(v, p.Row(a/k*k + b)[:(a/k+1)*k])
		}
		line := make([]float64, a+1)
		for b := range line {
			line[b] = changes[b/k].Row(b % k).Dot(half[b/k*k : (b/k+1)*k]).Hi
		}
		out.P = append(out.P, line)
	}
	return out, nil
}
