package rows

import (
	"context"
	"errors"
	"slices"

	"github.com/optcert/optcert/internal/model/transfer"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
)

var errSingular = errors.New("a Lyapunov equation is singular to working precision")

// A mode is ξ⁺ = (I + e)ξ + b·η, y = c·ξ, in whitened signals, with the state
// changed by basis so that its Gramian Σₜ AᵗbbᵀAᵗᵀρ^(−2t−2) is the identity.
type mode struct {
	e, basis dd.Matrix
	b, c     dd.Vector
}

// A system describes each P by its slack R = ρ²P − AᵀPA at one gap. In the
// modes' own coordinates nothing then cancels, and float64 can hold R.
type system struct {
	k     int
	gap   float64
	loop  loop
	modes []mode
}

func newSystem(r control.Realization, h dd.Vector, gap float64) (*system, error) {
	k := r.Order()
	s := &system{k: k, gap: gap, loop: newLoop(r, h), modes: make([]mode, len(h))}
	if _, ok := s.loop.response(gap, 1); !ok {
		return nil, errNotFeasible
	}
	for i := range h {
		m := mode{e: transfer.Shifted(r), basis: dd.NewMatrix(k, k), b: dd.VectorOf(r.B), c: dd.VectorOf(r.C)}
		m.basis.SetIdentity()
		m.b.Scale(h[i])
		for a := range k {
			m.e.Row(a).AddScaled(m.b[a], m.c)
		}
		// Near a double pole the first Gramian has few digits, and the second corrects it.
		for range 2 {
			if !s.normalize(&m) {
				return nil, errSingular
			}
		}
		s.modes[i] = m
	}
	return s, nil
}

// normalize changes m's state so that its Gramian is the identity.
func (s *system) normalize(m *mode) bool {
	k := s.k
	gramian := dd.NewMatrix(k, k)
	floor := dd.Of(max(1e-24*m.b.Dot(m.b).Hi, 1e-200)) // The noise may not reach every state.
	for a := range k {
		gramian.Row(a).AddScaled(m.b[a], m.b)
		gramian.Set(a, a, gramian.At(a, a).Add(floor))
	}
	et := m.e.T()
	if !s.stein(et, et, dd.Matrix{Rows: k * k, Cols: 1, Data: gramian.Data}) || !gramian.Cholesky() {
		return false
	}
	// With Gramian = RᵀR, the new state is R⁻ᵀξ.
	change, back := dd.NewMatrix(k, k), dd.NewMatrix(k, k)
	change.SetIdentity()
	change.DivideRight(gramian)
	change.Transpose()
	for a := range k {
		for b := a; b < k; b++ {
			back.Set(b, a, gramian.At(a, b))
		}
	}
	m.e, m.basis = dd.MatMul(dd.MatMul(change, m.e), back), dd.MatMul(change, m.basis)
	m.b = dd.MatMul(change, dd.Matrix{Rows: k, Cols: 1, Data: m.b}).Data
	m.c = dd.MatMul(dd.Matrix{Rows: 1, Cols: k, Data: m.c}, back).Data
	return true
}

// stein replaces each column R of rhs, a k×k matrix by rows, with the solution
// of ρ²P − (I + left)ᵀP(I + right) = R.
func (s *system) stein(left, right, rhs dd.Matrix) bool {
	return (&dd.Stein{Shifted: true}).Solve(s.gap, left, right, rhs)
}

// only returns the system of some modes.
func (s *system) only(modes []int) *system {
	part := &system{k: s.k, gap: s.gap, loop: loop{Function: s.loop.Function}}
	for _, i := range modes {
		part.loop.h, part.modes = append(part.loop.h, s.loop.h[i]), append(part.modes, s.modes[i])
	}
	return part
}

// slack returns an R whose P satisfies Theorem 2 with yᵀdiag(weight)y added. The
// inequality holds with a margin of spare[i]·yᵢ²/k on mode i, and as much on its other states.
func (s *system) slack(ctx context.Context, e *kernel.Engine, phi factor, noise batchNoise, weight, spare []float64, residual float64) (dd.Matrix, error) {
	k, d := s.k, len(s.modes)
	gain, source := make([]float64, packedLen(d)), make([]float64, packedLen(d))
	response, open := s.loop.at(s.gap, 1), make([]float64, packedLen(d))
	response.gains(e, open, 1, true)
	noise.gains(e, response, gain, 1, false)
	for i := range d {
		source[pairIndex(i, i)] = weight[i] + spare[i]
	}
	q, err := amplify(ctx, phi, noise.gain, gain, source, residual)
	if err != nil {
		return dd.Matrix{}, err
	}
	w := slices.Clone(q)
	kernel.Axpy(1, source, w)
	kernel.Mul(gain, w, w)
	kernel.Axpy(noise.own, w, q)
	r := dd.NewMatrix(k*d, k*d)
	for i, mi := range s.modes {
		for l, ml := range s.modes {
			own := dd.Of(q[pairIndex(max(i, l), min(i, l))] / pairWeight(i, l))
			if i == l {
				own = own.Add(dd.Of(weight[i]))
			}
			for a := range k {
				r.Row(i*k + a)[l*k:(l+1)*k].AddScaled(own.Mul(mi.c[a]), ml.c)
			}
		}
		// As the Gramian is I, this adds spare·Kᵢᵢ to Wᵢᵢ, just as spare·y² would.
		margin := dd.Of(spare[i] * max(open[pairIndex(i, i)], 1e-200) / float64(k))
		for a := i * k; a < (i+1)*k; a++ {
			r.Set(a, a, r.At(a, a).Add(margin))
		}
	}
	return r, nil
}

// lyapunov replaces the slack r with its P.
func (s *system) lyapunov(ctx context.Context, r dd.Matrix) error {
	k := s.k
	own, equation := dd.NewMatrix(k*k, 1), &dd.Stein{Shifted: true}
	for i, mi := range s.modes {
		for l, ml := range s.modes[:i+1] {
			for j := range own.Data {
				own.Data[j] = r.At(i*k+j/k, l*k+j%k)
			}
			if !equation.Solve(s.gap, mi.e, ml.e, own) {
				return errSingular
			}
			for j, v := range own.Data {
				r.Set(i*k+j/k, l*k+j%k, v)
				r.Set(l*k+j%k, i*k+j/k, v)
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// exactBlock states P in the coordinates of an exact certificate.
func (s *system) exactBlock(p dd.Matrix, ex *exact) (certificate.Block, error) {
	k, n := s.k, p.Rows
	whole := dd.NewMatrix(n, n)
	for i := range n {
		scale := s.loop.h[i/k].Sqrt()
		for j, v := range ex.axes.Row(i / k) {
			whole.Row(i)[j*k:(j+1)*k].AddScaled(v.Mul(scale), s.modes[i/k].basis.Row(i%k))
		}
	}
	// The stored basis is rounded, and P makes up for that: it becomes GᵀPG with G = whole·stored⁻¹.
	b := certificate.Block{Basis: whole.Round().Data, P: make([]float64, n*n), PLow: make([]float64, n*n)}
	stored := dd.Matrix{Rows: n, Cols: n, Data: dd.VectorOf(b.Basis)}
	stored.Transpose()
	whole.Transpose()
	if !stored.Solve(whole) {
		return certificate.Block{}, errSingular
	}
	half := dd.MatMul(whole, p)
	for i := range n {
		for j := range i + 1 {
			v := half.Row(i).Dot(whole.Row(j))
			b.P[i*n+j], b.P[j*n+i], b.PLow[i*n+j], b.PLow[j*n+i] = v.Hi, v.Hi, v.Lo, v.Lo
		}
	}
	return b, nil
}
