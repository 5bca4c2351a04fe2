package smooth

import (
	"context"
	"math/bits"

	"github.com/optcert/optcert/internal/numeric/dd"
)

// maxDoublings reaches a horizon of 2¹⁰⁰ steps.
const maxDoublings = 100

// double needs no context, because its matrices are tiny.
func double(e dd.Riccati, turns int) (dd.Matrix, bool) {
	return dd.Arithmetic{}.Double(context.Background(), e, turns)
}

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

// riccati returns the X for which zᵀXz is the largest sum of the form m along
// the runs of z⁺ = step·(z, u) that tend to 0.
func riccati(step, m dd.Matrix) (dd.Matrix, bool) {
	n := step.Rows
	a, b := closeLoop(step, m)
	g, h := dd.NewMatrix(n, n), dd.NewMatrix(n, n)
	for i := range n {
		g.Row(i).AddScaled(b[i].Div(m.At(n, n)), b)
		copy(h.Row(i), m.Row(i))
		h.Row(i).AddScaled(m.At(i, n).Div(m.At(n, n)).Neg(), m.Row(n)[:n])
	}
	return double(dd.Riccati{A: a, G: g, H: h}, maxDoublings)
}

// inverseGramian returns an X ≻ 0 with (Az + Bv)ᵀX(Az + Bv) < zᵀXz + v². It is
// W⁻¹ for W = AWAᵀ + BBᵀ + D, where the diagonal D has the size of each state.
func inverseGramian(a dd.Matrix, b dd.Vector) (dd.Matrix, bool) {
	n := a.Rows
	w := dd.NewMatrix(n, n)
	addProduct(w, dd.Of(1), b, b)
	// The sum over the first n steps or so reaches every state that any step does.
	early, _ := double(dd.Riccati{A: a.T(), H: w}, bits.Len(uint(n-1)))
	for i := range n {
		w.Set(i, i, w.At(i, i).Add(dd.Of(early.At(i, i).Hi+1e-6*early.Size()/float64(n)+1e-12)))
	}
	w, stable := double(dd.Riccati{A: a.T(), H: w}, maxDoublings)
	x, regular := dd.Arithmetic{}.Inverse(w)
	x.Symmetrize()
	return x, stable && regular
}
