package certificate

import "math/big"

// semidefinite decides a ⪰ 0 for a symmetric a.
func (w *workspace) semidefinite(a matrix) bool { return w.positive(a, false) }

// definite decides a ≻ 0 for a symmetric a.
func (w *workspace) definite(a matrix) bool { return w.positive(a, true) }

// positive decides a ≻ 0 if strict, and otherwise a ⪰ 0. Elimination always
// decides, but its integers grow with the order. So a larger matrix is first
// tried with short Cholesky factors, which settle all but nearly singular ones.
func (w *workspace) positive(a matrix, strict bool) bool {
	for bits := 120; a.rows > 3 && bits < 2000 && w.running(); bits *= 2 {
		if w.factors(a, bits, -1) {
			return true
		}
		if !w.factors(a, bits, +1) {
			return false
		}
	}
	return w.eliminate(a, strict) && w.running()
}

// eliminate is Bareiss's fraction-free elimination on the lower triangle. Each
// pivot is a principal minor, and every division is exact. A semidefinite
// matrix has only zeros beside a zero pivot.
func (w *workspace) eliminate(a matrix, strict bool) bool {
	n := a.rows
	m := w.zeros(n, n, a.exp)
	w.place(m, 0, 0, a, 1)
	tmp := w.zeros(1, 2, 0).ints
	x, y := &tmp[0], &tmp[1]
	var previous *big.Int
	for k := range n {
		pivot := m.at(k, k)
		if pivot.Sign() <= 0 {
			if strict || !m.t().slice(k, k+1).t().slice(k, n).isZero() {
				return false
			}
			continue
		}
		for i := k + 1; i < n; i++ {
			for j := k + 1; j <= i; j++ {
				if !w.running() {
					return false
				}
				z := m.at(i, j)
				z.Sub(w.multiply(x, pivot, z), w.multiply(y, m.at(i, k), m.at(j, k)))
				if previous != nil && k < n-2 { // Of the last pivot only the sign matters.
					z.QuoRem(x.Set(z), previous, y)
				}
			}
		}
		previous = pivot
	}
	return true
}

// factors tries an integer Cholesky factorization that keeps its remainders.
//
// Let S be a with rows and columns scaled by powers of two, so that its diagonal
// is just under 4^bits, and let c = n·2^(bits+2). Success means that
//
//	S + side·cI = LLᵀ + R, where each row of |R| sums to less than c,
//
// and those sums are checked, not estimated. So success at side = −1 proves
// S = LLᵀ + (cI + R) ≻ 0, by diagonal dominance, however poor L is.
//
// Failure at side = +1 proves that a is not semidefinite. No entry of R exceeds
// 3·2^bits, so ‖R‖ < c and only a pivot can have failed. Then a leading
// block of S + cI − R is not positive definite, which S ⪰ 0 rules out.
func (w *workspace) factors(a matrix, bits, side int) bool {
	defer w.release(w.used)
	n := a.rows
	l := w.zeros(n, n, 0)
	rowSums := w.zeros(1, n, 0).ints
	var c, shift, x, known, remainder big.Int
	one := big.NewInt(1)
	c.Lsh(big.NewInt(int64(n)), uint(bits+2))
	shift.Mul(&c, big.NewInt(int64(side)))
	scale := func(i int) int { return bits - (a.at(i, i).BitLen()+1)/2 }

	for i := range n {
		for j := 0; j <= i; j++ {
			// x is S's entry rounded down, which adds less than 1 to R's.
			if s := scale(i) + scale(j); s >= 0 {
				x.Lsh(a.at(i, j), uint(s))
			} else {
				x.Rsh(a.at(i, j), uint(-s))
			}
			w.dot(known.SetInt64(0), l, i, l, j, j)
			x.Sub(&x, &known)
			if j < i {
				l.at(i, j).QuoRem(&x, l.at(j, j), &remainder)
				if l.at(i, j).BitLen() > bits+1 { // This row's pivot will be negative.
					return false
				}
			} else {
				if x.Add(&x, &shift).Sign() <= 0 || !w.running() {
					return false
				}
				root := l.at(i, i).Sqrt(&x)
				remainder.Sub(&x, known.Mul(root, root))
			}
			remainder.Add(remainder.Abs(&remainder), one)
			rowSums[i].Add(&rowSums[i], &remainder)
			if j < i {
				rowSums[j].Add(&rowSums[j], &remainder)
			}
		}
	}
	for i := range rowSums {
		if rowSums[i].Cmp(&c) >= 0 {
			return false
		}
	}
	return true
}
