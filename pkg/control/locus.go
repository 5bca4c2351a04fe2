package control

import (
	"context"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/cmplxs"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/schur"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// locus finds the roots of den + k·num for a loop num/den.
type locus struct {
	loop     factored
	discrete bool
	// flipped means that there are more zeros than poles, so that states realizes den/num.
	flipped bool
	states  stateSpace
}

func newLocus(loop factored, discrete bool) locus {
	l := locus{loop: loop, discrete: discrete, flipped: len(loop.zeros) > len(loop.poles)}
	if l.flipped {
		loop.zeros, loop.poles = loop.poles, loop.zeros
	}
	loop.gain = 1
	l.states = loop.realize(origin(discrete))
	return l
}

// matrix returns a matrix whose eigenvalues are the roots at gain k, and the
// leading coefficient of den + k·num.
func (l locus) matrix(k float64) (a blas64.General, lead float64) {
	s := l.states
	k, lead = k*l.loop.gain, 1
	if l.flipped {
		k, lead = 1/k, k
	}
	direct := 1 + k*s.d.Data[0]
	if math.Abs(direct) <= 4*schur.Eps { // The degree drops, and the roots are the zeros of k·C(sI − A)⁻¹B.
		s.d = dense.New(1, 1)
		a, _, _ = s.zeroDynamics(origin(l.discrete))
		return a, 0
	}
	a = dense.Clone(s.a)
	for i, b := range s.b.Data {
		if b != 0 {
			kernel.Axpy(-b*k/direct, s.c.Data, dense.Row(a, i))
		}
	}
	return a, lead * direct
}

// characteristic returns the roots at gain k. If lead is 0, some have gone to infinity.
func (l locus) characteristic(k float64) (roots []complex128, lead float64, err error) {
	if k*l.loop.gain == 0 {
		return slices.Clone(l.loop.poles), 1, nil
	}
	a, lead := l.matrix(k)
	if !valid.Finite(dense.MaxAbs(a.Data)) {
		return nil, 0, fault.Input("the closed loop overflows at gain %v", k*l.loop.gain)
	}
	roots, err = modes(a, 0, l.discrete)
	return roots, lead, err
}

// Locus is the path of the closed-loop poles as the gain changes.
type Locus struct {
	Gains []float64
	// Branches[i][j] is pole i at Gains[j]. A pole at infinity is cmplx.Inf().
	Branches [][]complex128
}

// RootLocus returns the poles of the loop gain·s under negative feedback. Without
// gains, it chooses them from 0 up, closely enough to draw smooth branches.
func (s *System) RootLocus(ctx context.Context, gains ...float64) (*Locus, error) {
	f, err := s.scalarForm()
	if err != nil {
		return nil, err
	}
	if size := dense.MaxAbs(gains); !valid.Finite(size) {
		return nil, fault.Input("a gain is %v; each must be finite", size)
	}
	t := tracer{locus: newLocus(f, s.dt > 0)}
	t.Branches = make([][]complex128, max(len(f.zeros), len(f.poles)))
	depth := 0
	if len(gains) == 0 {
		gains, depth = t.plan(), 20
	}
	for _, k := range gains {
		if err := t.advance(ctx, k, depth); err != nil {
			return nil, err
		}
	}
	return &t.Locus, nil
}

type tracer struct {
	locus
	Locus
	// radius is the size of the region that holds the open loop's roots.
	radius float64
}

// plan returns rough gains, up to one that takes each branch near its zero, or well past the roots.
func (t *tracer) plan() []float64 {
	t.radius = max(cmplxs.Norm(slices.Concat(t.loop.zeros, t.loop.poles), math.Inf(1)), origin(t.discrete))
	if t.radius == 0 {
		t.radius = 1
	}
	last := 300 / cmplx.Abs(t.loop.at(complex(0, 3*t.radius)))
	if !valid.Finite(last) || last == 0 {
		return []float64{0, 1}
	}
	gains := []float64{0}
	for i := -30; i <= 0; i++ {
		gains = append(gains, last*math.Pow(10, float64(i)/2))
	}
	return gains
}

// advance adds the poles at gain k, after halving the step while a pole would jump.
func (t *tracer) advance(ctx context.Context, k float64, depth int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	roots, _, err := t.characteristic(k)
	if err != nil {
		return err
	}
	for len(roots) < len(t.Branches) {
		roots = append(roots, cmplx.Inf())
	}
	if last := len(t.Gains) - 1; last < 0 {
		sortRoots(roots)
	} else if jump := t.follow(roots, last); depth > 0 && jump > t.radius/50 && last < 5000 {
		if err := t.advance(ctx, (t.Gains[last]+k)/2, depth-1); err != nil {
			return err
		}
		return t.advance(ctx, k, depth-1)
	}
	t.Gains = append(t.Gains, k)
	for i, r := range roots {
		t.Branches[i] = append(t.Branches[i], r)
	}
	return nil
}

// follow orders roots so that each continues the nearest branch, and returns the
// longest step near the open loop's roots.
func (t *tracer) follow(roots []complex128, last int) (jump float64) {
	distance := func(branch int, r complex128) float64 { return taxicab(r - t.Branches[branch][last]) }
	for i := range roots {
		for j := i + 1; j < len(roots); j++ {
			if distance(i, roots[j]) < distance(i, roots[i]) {
				roots[i], roots[j] = roots[j], roots[i]
			}
		}
	}
	for i, r := range roots {
		if min(taxicab(r), taxicab(t.Branches[i][last])) < 5*t.radius {
			jump = max(jump, distance(i, r))
		}
	}
	return jump
}
