package smooth

import (
	"math"

	"github.com/optcert/optcert/internal/numeric/dd"
)

// maxDoublings reaches a horizon of 2¹⁰⁰ steps.
const maxDoublings = 100

// closeLoop splits step = [A B], and returns A + BK and B, where u = Kz is the
// stationary point of the quadratic form m of (z, u).
func closeLoop(step, m dd.Matrix) (a dd.Matrix, b dd.Vector) {
	n := step.Rows
	a, b = dd.NewMatrix(n, n), make(dd.Vector, n)
	for i := range n {
		b[i] = step.At(i, n)
		copy(a.Row(i), step.Row(i))
		a.Row(i).AddScaled(b[i].Div(m.At(n, n)).Neg(), m.Row(n)[:n])
	}
	return a, b
}

func size(m dd.Matrix) (sum float64) {
	for _, x := range m.Data {
		sum += math.Abs(x.Hi)
	}
	return sum
}

func symmetrise(m dd.Matrix) {
	for i := range m.Rows {
		for j := range i {
			x := m.At(i, j).Add(m.At(j, i)).Scale(0.5)
			m.Set(i, j, x)
			m.Set(j, i, x)
		}
	}
}

// riccati returns the X for which zᵀXz is the largest sum of the form m along
// the runs of z⁺ = step·(z, u) that tend to 0. It doubles the horizon at each turn.
func riccati(step, m dd.Matrix) (dd.Matrix, bool) {
	n := step.Rows
	a, b := closeLoop(step, m)
	square := func() dd.Matrix { return dd.NewMatrix(n, n) }
	g, h, s, t, solvedA, solvedG, both := square(), square(), square(), square(), square(), square(), dd.NewMatrix(n, 2*n)
	for i := range n {
		g.Row(i).AddScaled(b[i].Div(m.At(n, n)), b)
		copy(h.Row(i), m.Row(i))
		h.Row(i).AddScaled(m.At(i, n).Div(m.At(n, n)).Neg(), m.Row(n)[:n])
	}
	for range maxDoublings {
		if size(a) < 1e-17 {
			return h, true
		}
		s.Mul(g, h)
		for i := range n {
			s.Set(i, i, s.At(i, i).Add(dd.Of(1)))
			copy(both.Row(i), a.Row(i))
			copy(both.Row(i)[n:], g.Row(i))
		}
		if !s.Solve(both) {
			break
		}
		for i := range n {
			copy(solvedA.Row(i), both.Row(i))
			copy(solvedG.Row(i), both.Row(i)[n:])
		}
		s.Mul(a, solvedG)
		s.Transpose()
		t.Mul(a, s)
		g.Data.AddScaled(dd.Of(1), t.Data) // G + A(I + GH)⁻¹GAᵀ
		s.Mul(h, a)
		s.Transpose()
		t.Mul(s, solvedA)
		h.Data.AddScaled(dd.Of(1), t.Data) // H + AᵀH(I + GH)⁻¹A
		t.Mul(a, solvedA)
		a, t = t, a
		symmetrise(g)
		symmetrise(h)
	}
	return h, false
}

// inverseGramian returns an X ≻ 0 with (Az + Bv)ᵀX(Az + Bv) < zᵀXz + v². It is
// W⁻¹ for W = AWAᵀ + BBᵀ + D, where the diagonal D has the size of each state.
func inverseGramian(a dd.Matrix, b dd.Vector) (dd.Matrix, bool) {
	n := a.Rows
	w, s, t := dd.NewMatrix(n, n), dd.NewMatrix(n, n), dd.NewMatrix(n, n)
	addProduct(w, dd.Of(1), b, b)
	double := func(w, a dd.Matrix) {
		s.Mul(a, w)
		s.Transpose()
		t.Mul(a, s)
		w.Data.AddScaled(dd.Of(1), t.Data)
		t.Mul(a, a)
		copy(a.Data, t.Data)
	}
	early, power := w.Clone(), a.Clone()
	for steps := 1; steps < n; steps *= 2 {
		double(early, power)
	}
	for i := range n {
		w.Set(i, i, w.At(i, i).Add(dd.Of(early.At(i, i).Hi+1e-6*size(early)/float64(n)+1e-12)))
	}
	for turn := 0; !(size(a) < 1e-17); turn++ {
		if double(w, a); turn == maxDoublings {
			return w, false
		}
	}
	s.SetIdentity()
	ok := w.Solve(s)
	symmetrise(s)
	return s, ok
}
