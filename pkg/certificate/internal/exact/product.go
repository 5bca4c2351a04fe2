package exact

import (
	"math/big"
	"math/bits"
)

// parallelProducts is the size of a matrix product that is worth several goroutines.
const parallelProducts = 1 << 14

// Scale is the scalar s times a.
func (w *Workspace) Scale(s, a Matrix) Matrix {
	return w.scaled(s.at(0, 0), a, s.exp+a.exp, denominatorOfProduct(s, a))
}

// scaled has a's integers times factor, with the given exponent and denominator.
func (w *Workspace) scaled(factor *big.Int, a Matrix, exp int, den *big.Int) Matrix {
	out := w.shaped(a.rows, a.cols, exp, den)
	for i := 0; i < a.rows && w.Running(); i++ {
		for j := range a.cols {
			if x := a.at(i, j); x.Sign() != 0 {
				w.multiply(out.at(i, j), factor, x)
			}
		}
	}
	return out
}

// Divide is a over the positive scalar s.
func (w *Workspace) Divide(a, s Matrix) Matrix {
	if s.Sign() <= 0 {
		w.meter.stopped.Store(true) // Only a stopped check computes such a divisor.
		return a
	}
	divisor := Matrix{den: new(big.Int).Set(s.at(0, 0))}
	if s.den != nil {
		a = w.scaled(s.den, a, a.exp, a.den)
	}
	a.exp, a.den = a.exp-s.exp, denominatorOfProduct(a, divisor)
	return a
}

func denominatorOfProduct(a, b Matrix) *big.Int {
	switch {
	case a.den == nil:
		return b.den
	case b.den == nil:
		return a.den
	}
	return new(big.Int).Mul(a.den, b.den)
}

// Inner is tr(aᵀb).
func (w *Workspace) Inner(a, b Matrix) Matrix {
	out := w.shaped(1, 1, a.exp+b.exp, denominatorOfProduct(a, b))
	for i := 0; i < a.rows && w.Running(); i++ {
		w.dot(&out.ints[0], &a, i, &b, i, a.cols)
	}
	return out
}

// Mul is ab.
func (w *Workspace) Mul(a, b Matrix) Matrix { return w.product(a, b, false) }

// Gram is aᵀa: for a linear map a, the quadratic form |az|².
func (w *Workspace) Gram(a Matrix) Matrix { return w.product(a.T(), a, true) }

// Congruence is aᵀpa, for a symmetric p.
func (w *Workspace) Congruence(a, p Matrix) Matrix { return w.product(a.T(), w.Mul(p, a), true) }

// Cross is (aᵀb + bᵀa)/2: for linear maps a and b, the quadratic form (az)·(bz).
func (w *Workspace) Cross(a, b Matrix) Matrix {
	n := max(a.cols, b.cols)
	out, at, bt := w.shaped(n, n, a.exp+b.exp-1, denominatorOfProduct(a, b)), a.T(), b.T()
	for i := 0; i < a.cols && w.Running(); i++ {
		for j := range b.cols { // Each product goes to the lower triangle.
			w.dot(out.at(max(i, j), min(i, j)), &at, i, &bt, j, a.rows)
		}
	}
	for i := range n {
		out.at(i, i).Lsh(out.at(i, i), 1)
		for j := range i {
			out.at(j, i).Set(out.at(i, j))
		}
	}
	return out
}

// SymmetricProduct is ab, for factors whose product is known to be symmetric.
func (w *Workspace) SymmetricProduct(a, b Matrix) Matrix { return w.product(a, b, true) }

// product is ab. If that is symmetric, one triangle is computed and mirrored.
func (w *Workspace) product(a, b Matrix, symmetric bool) Matrix {
	out := w.shaped(a.rows, b.cols, a.exp+b.exp, denominatorOfProduct(a, b))
	bt := b.T()
	if a.rows*a.cols*b.cols >= parallelProducts {
		w.productRows(out, a, bt, symmetric)
		return out
	}
	for i := range a.rows {
		w.productRow(&out, &a, &bt, i, symmetric)
	}
	return out
}

// productRows fills the rows of a product in parallel.
func (w *Workspace) productRows(out, a, bt Matrix, symmetric bool) {
	_ = w.Each(a.rows, 1, func(w *Workspace, i int) error { // No step fails.
		w.productRow(&out, &a, &bt, i, symmetric)
		return nil
	})
}

func (w *Workspace) productRow(out, a, bt *Matrix, i int, symmetric bool) {
	cols := bt.rows
	if symmetric {
		cols = i + 1
	}
	for j := 0; j < cols && w.Running(); j++ {
		w.dot(out.at(i, j), a, i, bt, j, a.cols)
		if symmetric {
			out.at(j, i).Set(out.at(i, j))
		}
	}
}

// dot adds to z the product of the first n integers of a's row i and b's row j.
func (w *Workspace) dot(z *big.Int, a *Matrix, i int, b *Matrix, j, n int) {
	i, j = i*a.rowStep, j*b.rowStep
	for range n {
		if x, y := &a.ints[i], &b.ints[j]; x.Sign() != 0 && y.Sign() != 0 {
			z.Add(z, w.multiply(&w.scratch, x, y))
		}
		i, j = i+a.colStep, j+b.colStep
	}
}

// Determinant expands a small matrix by rows.
func (w *Workspace) Determinant(a Matrix) Matrix {
	// minors[set] is the minor of the columns in set and as many leading rows.
	minors := w.Zeros(1, 1<<a.rows).ints
	minors[0].SetInt64(1)
	for set := 1; set < len(minors); set++ {
		row := bits.OnesCount(uint(set)) - 1
		for col := range a.cols {
			if set>>col&1 == 1 { // The last column counts positive, and the signs alternate.
				minors[set].Sub(w.multiply(&w.scratch, a.at(row, col), &minors[set^1<<col]), &minors[set])
			}
		}
	}
	out := w.Zeros(1, 1)
	out.ints[0].Set(&minors[len(minors)-1])
	for range a.rows {
		out.exp, out.den = out.exp+a.exp, denominatorOfProduct(out, a)
	}
	return out
}
