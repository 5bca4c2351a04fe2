package certificate

import (
	"math"
	"math/big"
	"math/bits"
	"slices"
)

// matrix is an exact matrix: integers times the one power 2^exp. Sums and
// products of float64 values have this form, so nothing here rounds or needs a
// gcd. A scalar is a 1×1 matrix. Operations never change their operands.
type matrix struct {
	rows, cols       int
	rowStep, colStep int
	exp              int
	ints             []big.Int
}

func (a matrix) at(i, j int) *big.Int { return &a.ints[i*a.rowStep+j*a.colStep] }

// t is the transpose, as a view.
func (a matrix) t() matrix {
	a.rows, a.cols, a.rowStep, a.colStep = a.cols, a.rows, a.colStep, a.rowStep
	return a
}

// slice is rows from to to−1, as a view.
func (a matrix) slice(from, to int) matrix {
	a.rows, a.ints = to-from, a.ints[from*a.rowStep:]
	return a
}

// sign is the sign of a scalar.
func (a matrix) sign() int { return a.at(0, 0).Sign() }

func (a matrix) isZero() bool {
	for i := range a.rows {
		for j := range a.cols {
			if a.at(i, j).Sign() != 0 {
				return false
			}
		}
	}
	return true
}

// split writes a finite x as m·2^exp, with m odd or zero.
func split(x float64) (m int64, exp int) {
	frac, exp := math.Frexp(x)
	m = int64(frac * (1 << 53))
	zeros := bits.TrailingZeros64(uint64(m))
	return m >> zeros, exp - 53 + zeros
}

// load converts finite values, stored by rows.
func (w *workspace) load(rows, cols int, values []float64) matrix {
	lowest := math.MaxInt
	for _, x := range values {
		if m, exp := split(x); m != 0 {
			lowest = min(lowest, exp)
		}
	}
	if lowest == math.MaxInt {
		return w.zeros(rows, cols, 0)
	}
	out := w.zeros(rows, cols, lowest)
	for i, x := range values {
		if m, exp := split(x); m != 0 {
			out.ints[i].Lsh(w.scratch.SetInt64(m), uint(exp-lowest))
		}
	}
	return out
}

func (w *workspace) loadRows(rows [][]float64) matrix {
	return w.load(len(rows), len(rows[0]), slices.Concat(rows...))
}

func (w *workspace) number(x float64) matrix { return w.load(1, 1, []float64{x}) }

// place adds sign·a to the block of out that starts at (row, col).
// It needs out.exp ≤ a.exp.
func (w *workspace) place(out matrix, row, col int, a matrix, sign int) {
	for i := 0; i < a.rows && w.running(); i++ {
		for j := range a.cols {
			x, z := a.at(i, j), out.at(row+i, col+j)
			if a.exp != out.exp {
				x = w.bounded(w.scratch.Lsh(x, uint(a.exp-out.exp)))
			}
			if sign > 0 {
				z.Add(z, x)
			} else {
				z.Sub(z, x)
			}
		}
	}
}

// combine is a + sign·b, with b's corner at (row, col) and zeros where neither reaches.
func (w *workspace) combine(a, b matrix, row, col, sign int) matrix {
	out := w.zeros(max(a.rows, row+b.rows), max(a.cols, col+b.cols), min(a.exp, b.exp))
	w.place(out, 0, 0, a, 1)
	w.place(out, row, col, b, sign)
	return out
}

func (w *workspace) add(a, b matrix) matrix { return w.combine(a, b, 0, 0, 1) }
func (w *workspace) sub(a, b matrix) matrix { return w.combine(a, b, 0, 0, -1) }

// beside is [a b].
func (w *workspace) beside(a, b matrix) matrix { return w.combine(a, b, 0, a.cols, 1) }

// diagonal is [a 0; 0 b].
func (w *workspace) diagonal(a, b matrix) matrix { return w.combine(a, b, a.rows, a.cols, 1) }

// repeat is I ⊗ a, with n copies of a on the diagonal.
func (w *workspace) repeat(n int, a matrix) matrix {
	out := w.zeros(n*a.rows, n*a.cols, a.exp)
	for i := range n {
		w.place(out, i*a.rows, i*a.cols, a, 1)
	}
	return out
}

// scale is the scalar s times a.
func (w *workspace) scale(s, a matrix) matrix {
	out := w.zeros(a.rows, a.cols, s.exp+a.exp)
	for i := 0; i < a.rows && w.running(); i++ {
		for j := range a.cols {
			w.multiply(out.at(i, j), s.at(0, 0), a.at(i, j))
		}
	}
	return out
}

// times is the product of some numbers.
func (w *workspace) times(first float64, rest ...float64) matrix {
	out := w.number(first)
	for _, x := range rest {
		out = w.scale(w.number(x), out)
	}
	return out
}

// inner is tr(aᵀb).
func (w *workspace) inner(a, b matrix) matrix {
	out := w.zeros(1, 1, a.exp+b.exp)
	for i := 0; i < a.rows && w.running(); i++ {
		w.dot(&out.ints[0], a, i, b, i, a.cols)
	}
	return out
}

// dot adds to z the product of the first n integers of a's row i and b's row j.
func (w *workspace) dot(z *big.Int, a matrix, i int, b matrix, j, n int) {
	i, j = i*a.rowStep, j*b.rowStep
	for range n {
		if x, y := &a.ints[i], &b.ints[j]; x.Sign() != 0 && y.Sign() != 0 {
			z.Add(z, w.multiply(&w.scratch, x, y))
		}
		i, j = i+a.colStep, j+b.colStep
	}
}

func (w *workspace) mul(a, b matrix) matrix { return w.product(a, b, false) }

// gram is aᵀa.
func (w *workspace) gram(a matrix) matrix { return w.product(a.t(), a, true) }

// congruence is aᵀpa, for a symmetric p.
func (w *workspace) congruence(a, p matrix) matrix { return w.product(a.t(), w.mul(p, a), true) }

// product is ab. If that is known to be symmetric, one triangle is computed and mirrored.
func (w *workspace) product(a, b matrix, symmetric bool) matrix {
	out := w.zeros(a.rows, b.cols, a.exp+b.exp)
	if a.rows*a.cols*b.cols < 1<<14 {
		for i := range a.rows {
			w.productRow(out, a, b, i, symmetric)
		}
		return out
	}
	_ = w.each(a.rows, 1, func(w *workspace, i, _ int) error { // Only the meter can stop it, and Check asks the meter.
		w.productRow(out, a, b, i, symmetric)
		return nil
	})
	return out
}

func (w *workspace) productRow(out, a, b matrix, i int, symmetric bool) {
	cols, bt := b.cols, b.t()
	if symmetric {
		cols = i + 1
	}
	for j := 0; j < cols && w.running(); j++ {
		w.dot(out.at(i, j), a, i, bt, j, a.cols)
		if symmetric {
			out.at(j, i).Set(out.at(i, j))
		}
	}
}
