package control

import (
	"context"
	"math"

	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/schur"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// Near an unstabilizable plant, a P that is 1% wrong has a residual at the level
// of float64's rounding. So P and its residual are kept in double-double, and the
// error is judged by the steps of Newton's method, never by the residual.
const (
	// caution is the error that is reported, in units of the last step. It covers
	// steps that shrink as slowly as by a tenth, and steps that are only noise.
	caution = 10
	// negligible is a step that ends the iteration, and usable is the largest last step of an answer.
	negligible, usable = 1e-11, 1e-3
	// resolved is the share of its natural size below which an entry counts as zero.
	resolved = 1e-8
)

// candidate is an approximate solution X, with its gain K and its closed loop A − BK.
type candidate struct {
	x, gain, loop dd.Matrix
	// defect is the equation's left side, and residual is its size beside the terms.
	defect   dd.Matrix
	residual float64
	// change is the last step, relative to X or to K. settled means that no further step would matter.
	change  float64
	settled bool
}

func noCandidate() candidate { return candidate{change: math.Inf(1)} }

func largest(m dd.Matrix) float64 { return dense.MaxAbs(m.Round().Data) }

// evaluate reports false for an x that has no finite gain.
func (p *riccati) evaluate(x dd.Matrix) (candidate, bool) {
	ar, a, b := p.precise(), dd.MatrixOf(p.a), dd.MatrixOf(p.b)
	// In both kinds of time K = weight⁻¹·pull, and the defect is Q + drift − pullᵀK.
	weight, pull, drift := dd.MatrixOf(p.r), ar.Mul(b.T(), x), ar.Mul(a.T(), x)
	if p.discrete {
		weight.Add(1, ar.Mul(pull, b))
		pull, drift = ar.Mul(pull, a), ar.Mul(a.T(), drift.T())
	}
	size := dense.MaxAbs(p.q.Data) + largest(drift)
	if p.discrete {
		size += largest(x)
		drift.Add(-1, x)
	} else {
		drift.Add(1, drift.T())
	}
	gain, ok := ar.Solve(weight, pull)
	defect := drift.Add(1, dd.MatrixOf(p.q)).Add(-1, ar.Mul(pull.T(), gain))
	defect.Symmetrize()
	c := candidate{x: x, gain: gain, loop: a.Add(-1, ar.Mul(b, gain)), defect: defect, change: math.Inf(1)}
	c.residual = largest(defect) / max(size, math.SmallestNonzeroFloat64)
	return c, ok && valid.Finite(c.residual)
}

// refine takes Newton steps from c until they stop mattering or shrinking.
func (p *riccati) refine(ctx context.Context, prec precision, c candidate) candidate {
	// Far from the solution, or with a pole on the boundary, a step only halves the error.
	steps := 200
	if prec == inFloat64 {
		steps = 24
	}
	for previous, lastChange := 1.0, 0.0; steps > 0 && !c.settled; steps-- {
		step, ok := p.newtonStep(ctx, prec, c)
		if !ok {
			break
		}
		next, ok := p.evaluate(c.x.Clone().Add(1, step))
		if !ok {
			break
		}
		change, finest := p.measure(step, c, next)
		// Were the steps to go on shrinking at this rate, the next would be lost in rounding to float64.
		next.change, next.settled = change, finest <= negligible && finest*finest <= schur.Eps*max(previous, schur.Eps)
		if prec == inDoubleDouble { // Here a step may be all noise, and small by chance. Two in a row are not.
			next.change, next.settled = max(change, lastChange), next.settled && previous <= negligible
		}
		if c = next; finest >= previous && finest <= usable {
			break
		}
		previous, lastChange = finest, change
	}
	return c
}

// measure returns the size of the step between two candidates. The first size
// is the caller's, beside the largest entries of X and K. The second is no
// smaller, and also compares each entry of X with its own row and column.
func (p *riccati) measure(step dd.Matrix, from, to candidate) (change, finest float64) {
	ratio := func(part, whole float64) float64 { return part / max(whole, math.SmallestNonzeroFloat64) }
	change = max(
		ratio(dense.MaxAbs(p.inCallersUnits(step).Data), dense.MaxAbs(p.inCallersUnits(to.x).Data)),
		ratio(largest(to.gain.Clone().Add(-1, from.gain)), max(largest(to.gain), resolved*p.speed()/dense.MaxAbs(p.b.Data))))
	floor, units := resolved*largest(to.x), make([]float64, step.Rows)
	for i := range units {
		units[i] = math.Sqrt(max(math.Abs(to.x.At(i, i).Hi), floor))
	}
	finest = change
	for i, v := range step.Data {
		finest = max(finest, ratio(math.Abs(v.Hi), units[i/step.Cols]*units[i%step.Cols]))
	}
	return change, finest
}

// newtonStep solves the closed loop's Lyapunov equation for the defect. It fails unless that loop is stable.
func (p *riccati) newtonStep(ctx context.Context, prec precision, c candidate) (dd.Matrix, bool) {
	if prec == inFloat64 {
		return p.double(ctx, prec, dd.Riccati{A: c.loop, H: c.defect})
	}
	congruent := func(form, basis dd.Matrix) dd.Matrix {
		m := p.precise().Mul(basis.T(), p.precise().Mul(form, basis))
		m.Symmetrize()
		return m
	}
	loop, root, inverse := p.whitened(c)
	step, ok := p.double(ctx, prec, dd.Riccati{A: loop, H: congruent(c.defect, inverse)})
	if !ok {
		return step, false
	}
	return congruent(step, root), true
}

// whitened returns the closed loop for the state Ux, where X = UᵀU, with U and its inverse.
// A large gain makes A − BK amplify rounding for a while before it decays, but
// it never lengthens Ux. For an indefinite X, U is the identity.
func (p *riccati) whitened(c candidate) (loop, root, inverse dd.Matrix) {
	const lift = 1e-26 // Lets a singular X through, with six digits to spare.
	root, inverse = c.x.Clone().Shift(lift*largest(c.x)), dd.NewMatrix(c.x.Rows, c.x.Rows).Shift(1)
	if !root.Cholesky() {
		return c.loop, inverse, inverse
	}
	inverse.DivideRight(root)
	return p.precise().Mul(p.precise().Mul(root, c.loop), inverse), root, inverse
}
