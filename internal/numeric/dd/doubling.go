package dd

import (
	"context"
	"math"
)

// Riccati is the equation X = H + AᵀX(I + GX)⁻¹A, for symmetric G and H. An empty
// G makes it Lyapunov's equation.
type Riccati struct{ A, G, H Matrix }

// Double is the doubling algorithm. After k turns H is the cost over 2ᵏ steps, and A is
// what the best control leaves of the state by then. It returns H, and whether A
// died out within so many turns, in which case H is the stabilizing solution.
func (ar Arithmetic) Double(ctx context.Context, e Riccati, turns int) (Matrix, bool) {
	const forgotten = 1e-17 // What is still to come is of the order of its square.
	a, g, h := e.A, e.G, e.H.Clone()
	for size := a.Size(); !(size < forgotten); size = a.Size() {
		if turns--; turns < 0 || !(size <= math.MaxFloat64) || ctx.Err() != nil {
			return h, false
		}
		loop := a // (I + GH)⁻¹A
		if g.Rows > 0 {
			both, ok := ar.Solve(ar.Mul(g, h).Shift(1), beside(a, g))
			if !ok {
				return h, false
			}
			loop = both.columns(0, a.Cols)
			g = ar.Mul(a, ar.Mul(a, both.columns(a.Cols, both.Cols)).T()).Add(1, g)
			g.Symmetrize()
		}
		h.Add(1, ar.Mul(ar.Mul(h, a).T(), loop)).Symmetrize()
		a = ar.Mul(a, loop)
	}
	return h, true
}

// Cayley returns the equation with the same stabilizing solution as the continuous
// AᵀX + XA − XGX + H = 0. A pole s becomes (s + γ)/(s − γ), for a γ > 0 that is no
// eigenvalue of A. With M = A − γI and W = M + GM⁻ᵀH, the new matrices are
// I + 2γW⁻¹, 2γW⁻¹GM⁻ᵀ and 2γW⁻ᵀHM⁻¹.
func (ar Arithmetic) Cayley(e Riccati, gamma float64) (Riccati, bool) {
	m := e.A.Clone().Shift(-gamma)
	inverse, ok := ar.Inverse(m)
	var out Riccati
	out.A = inverse.Clone()
	if ok && e.G.Rows > 0 {
		gm := ar.Mul(e.G, inverse.T())
		out.A, ok = ar.Inverse(ar.Mul(gm, e.H).Add(1, m))
		out.G = ar.Mul(out.A, gm)
		out.G.Data.Scale(Of(2 * gamma))
		out.G.Symmetrize()
	}
	out.A.Data.Scale(Of(2 * gamma))
	out.H = ar.Mul(out.A.T(), ar.Mul(e.H, inverse))
	out.H.Symmetrize()
	out.A.Shift(1)
	return out, ok
}

// beside returns [a b].
func beside(a, b Matrix) Matrix {
	m := NewMatrix(a.Rows, a.Cols+b.Cols)
	for i := range m.Rows {
		copy(m.Row(i), a.Row(i))
		copy(m.Row(i)[a.Cols:], b.Row(i))
	}
	return m
}

// columns returns a copy of a range of columns.
func (m Matrix) columns(from, to int) Matrix {
	part := NewMatrix(m.Rows, to-from)
	for i := range m.Rows {
		copy(part.Row(i), m.Row(i)[from:to])
	}
	return part
}
