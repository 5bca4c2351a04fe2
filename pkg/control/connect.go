package control

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/schur"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// Scale returns the system with its output multiplied by gain.
func (s *System) Scale(gain float64) (*System, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	if !valid.Finite(gain) {
		return nil, fault.Input("gain is %v; it must be finite", gain)
	}
	return Series(s, s.static(gain))
}

// static is gain·I on the outputs of s.
func (s *System) static(gain float64) *System {
	n := s.outputs
	g := fromStates(stateSpace{dense.New(0, 0), dense.New(0, n), dense.New(n, 0), scaledCopy(gain, dense.Identity(n))}, s.dt)
	g.hasStates = false
	return g
}

// checkJoin reports whether the output of first can drive second.
func checkJoin(first, second *System) error {
	if err := cmp.Or(first.check(), second.check()); err != nil {
		return err
	}
	if math.Abs(first.dt-second.dt) > 1e-12*first.dt {
		return fault.Input("the systems have sampling times %v and %v; they must agree (0 is continuous time, which ZeroOrderHold samples)", first.dt, second.dt)
	}
	if first.outputs != second.inputs {
		return fault.Input("a system with %d outputs cannot drive one with %d inputs", first.outputs, second.inputs)
	}
	return nil
}

// bothStates returns the matrices of two systems, if they are to be joined in that form:
// when the caller chose coordinates, and neither has more zeros than poles.
func bothStates(first, second *System) (p, q stateSpace, ok bool) {
	if !first.hasStates && !second.hasStates {
		return p, q, false
	}
	p, errFirst := first.states()
	q, errSecond := second.states()
	return p, q, errFirst == nil && errSecond == nil
}

func bothFactors(first, second *System) (f, g factored, err error) {
	if f, err = first.scalarForm(); err == nil {
		g, err = second.scalarForm()
	}
	return f, g, err
}

// Series feeds the output of each system to the next. Their states follow in the same order.
func Series(first *System, rest ...*System) (*System, error) {
	err := first.check()
	for _, next := range rest {
		if err == nil {
			first, err = join(first, next)
		}
	}
	return first, err
}

func join(first, second *System) (*System, error) {
	if err := checkJoin(first, second); err != nil {
		return nil, err
	}
	product := func() (factored, error) {
		f, g, err := bothFactors(first, second)
		if f = f.times(g); f.gain == 0 {
			f.zeros = nil
		}
		return f, err
	}
	if p, q, ok := bothStates(first, second); ok {
		s, err := checkedStates(p.then(q), first.dt)
		if err == nil && first.inputs == 1 && first.outputs == 1 && second.outputs == 1 {
			s.factors = product // The parts' own roots are more accurate.
		}
		return s, err
	}
	f, err := product()
	if err != nil {
		return nil, err
	}
	return fromFactors(f, first.dt)
}

func checkedStates(s stateSpace, dt float64) (*System, error) {
	if s.a.Rows > MaxStates {
		return nil, fault.Input("the system has %d states; at most %d are allowed", s.a.Rows, MaxStates)
	}
	for _, m := range []blas64.General{s.a, s.b, s.c, s.d} {
		if !valid.Finite(dense.MaxAbs(m.Data)) {
			return nil, fault.Input("the system's matrices overflow; use a smaller gain or sampling time")
		}
	}
	return fromStates(s, dt), nil
}

// then is s followed by next.
func (s stateSpace) then(next stateSpace) stateSpace {
	n, k := s.a.Rows, next.a.Rows
	e := engineFor(n + k)
	defer e.Close()
	mul := func(a, b blas64.General) blas64.General { return plusProduct(e, dense.New(a.Rows, b.Cols), 1, a, b) }
	return stateSpace{
		a: blocks(s.a, dense.New(n, k), mul(next.b, s.c), next.a),
		b: blocks(s.b, dense.New(n, 0), mul(next.b, s.d), dense.New(k, 0)),
		c: blocks(mul(next.d, s.c), next.c, dense.New(0, n), dense.New(0, k)),
		d: mul(next.d, s.d),
	}
}

// Feedback closes the loop y = forward·(r − back·y), and returns the system from
// r to y. A nil back is unit feedback. For positive feedback, scale back by −1.
func Feedback(forward, back *System) (*System, error) {
	if err := forward.check(); err != nil {
		return nil, err
	}
	if back == nil {
		back = forward.static(1)
	}
	if err := cmp.Or(checkJoin(forward, back), checkJoin(back, forward)); err != nil {
		return nil, err
	}
	if p, q, ok := bothStates(forward, back); ok {
		closed, ok := p.closedBy(q)
		if !ok {
			return nil, illPosed()
		}
		return checkedStates(closed, forward.dt)
	}
	f, g, err := bothFactors(forward, back)
	if err != nil {
		return nil, err
	}
	// With L = num/den, the poles are the roots of den + num.
	closed, lead, err := newLocus(f.times(g), forward.dt > 0).characteristic(1)
	if err != nil {
		return nil, err
	}
	if lead == 0 {
		return nil, illPosed()
	}
	return fromFactors(factored{zeros: slices.Concat(f.zeros, g.poles), poles: closed, gain: f.gain / lead}, forward.dt)
}

func illPosed() error {
	return fault.Input("the loop is ill-posed: its direct gain is −1, so the output is undetermined")
}

func (s stateSpace) closedBy(back stateSpace) (stateSpace, bool) {
	loop := s.then(back)
	n, m := loop.a.Rows, s.d.Cols
	e := engineFor(n)
	defer e.Close()
	// The forward input is u = (I + D)⁻¹(r − Cx), with the loop's C and D.
	lhs, solved := dense.Clone(loop.d), blocks(loop.c, dense.Identity(m), dense.New(0, n), dense.New(0, m))
	dense.Shift(lhs, 1)
	if !dense.Solve(e, lhs, solved) {
		return stateSpace{}, false
	}
	byState, byInput, c := cut(solved, 0, 0, m, n), cut(solved, 0, n, m, m), dense.New(s.d.Rows, n)
	dense.Paste(c, 0, 0, s.c)
	return stateSpace{
		a: plusProduct(e, loop.a, -1, loop.b, byState),
		b: plusProduct(e, dense.New(n, m), 1, loop.b, byInput),
		c: plusProduct(e, c, -1, s.d, byState),
		d: plusProduct(e, dense.New(s.d.Rows, m), 1, s.d, byInput),
	}, true
}

// ZeroOrderHold samples a continuous system whose input is held for dt at a time.
// The samples are exact.
func (s *System) ZeroOrderHold(dt float64) (*System, error) {
	m, err := s.stateForm()
	switch {
	case err != nil:
		return nil, err
	case s.dt > 0:
		return nil, fault.Input("the system has sampling time %v already; only a continuous one can be sampled", s.dt)
	case !(dt > 0) || math.IsInf(dt, 0):
		return nil, fault.Input("sampling time is %v; it must be positive and finite", dt)
	}
	// exp([A B; 0 0]·dt) = [A′ B′; 0 I]
	n := m.a.Rows
	joint := scaledCopy(dt, blocks(m.a, m.b, dense.New(s.inputs, n), dense.New(s.inputs, s.inputs)))
	if !valid.Finite(dense.MaxAbs(joint.Data)) {
		return nil, fault.Input("sampling time %v is too long: A·dt overflows", dt)
	}
	scale := schur.Balance(joint)
	var exp mat.Dense
	exp.Exp(asDense(joint))
	flow := exp.RawMatrix()
	rescale(flow, scale, reciprocals(scale))
	return checkedStates(stateSpace{cut(flow, 0, 0, n, n), cut(flow, 0, n, n, s.inputs), m.c, m.d}, dt)
}
