package exact

import "math/big"

// Semidefinite decides a ⪰ 0 for a symmetric a.
func (w *Workspace) Semidefinite(a Matrix) bool { return w.positive(a, false) }

// Definite decides a ≻ 0 for a symmetric a.
func (w *Workspace) Definite(a Matrix) bool { return w.positive(a, true) }

const (
	// Up to smallOrder, elimination is the faster test.
	smallOrder = 3
	// Short factors start at what two machine words hold, and double in length.
	// Past mostBits, about 600 digits, a matrix is very likely singular.
	fewestBits, mostBits = 120, 2000
)

// positive decides a ≻ 0 if strict, and otherwise a ⪰ 0. Neither depends on a's
// exponent or denominator. Elimination always decides, but its integers grow
// with the order. So a larger matrix is first tried with short Cholesky factors,
// which settle all but nearly singular ones.
func (w *Workspace) positive(a Matrix, strict bool) bool {
	for bits := fewestBits; a.rows > smallOrder && bits < mostBits && w.Running(); bits *= 2 {
		if w.factors(a, bits, -1) {
			return true
		}
		if !w.factors(a, bits, +1) {
			return false
		}
	}
	return w.eliminate(a, strict) && w.Running()
}

// PowerAbove is the least power of two ℓ with ℓI − a ≻ 0, for a semidefinite a that is not zero.
func (w *Workspace) PowerAbove(a Matrix) Matrix {
	bits := 0
	for i := range a.rows {
		bits = max(bits, a.at(i, i).BitLen())
	}
	if a.den != nil {
		bits -= a.den.BitLen()
	}
	power := w.Number(1).Shift(a.exp + bits) // Half of it is at most a diagonal entry.
	for w.Running() && !w.Definite(w.Sub(w.Repeat(a.rows, power), a)) {
		power = power.Shift(1)
	}
	return power
}

// eliminate is Bareiss's fraction-free elimination on the lower triangle. Each
// pivot is a principal minor, and every division is exact. A semidefinite
// matrix has only zeros beside a zero pivot.
func (w *Workspace) eliminate(a Matrix, strict bool) bool {
	n := a.rows
	m := w.Repeat(1, a) // A copy.
	tmp := w.Zeros(1, 2).ints
	x, y := &tmp[0], &tmp[1]
	var previous *big.Int
	for k := range n {
		pivot := m.at(k, k)
		if pivot.Sign() <= 0 {
			if fromPivotDown := m.Column(k).Slice(k, n); strict || !fromPivotDown.IsZero() {
				return false
			}
			continue
		}
		for i := k + 1; i < n; i++ {
			for j := k + 1; j <= i; j++ {
				if !w.Running() {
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
func (w *Workspace) factors(a Matrix, bits, side int) bool {
	defer w.release(w.used)
	n := a.rows
	l := w.Zeros(n, n)
	rowSums := w.Zeros(1, n).ints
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
			w.dot(known.SetInt64(0), &l, i, &l, j, j)
			x.Sub(&x, &known)
			if j < i {
				l.at(i, j).QuoRem(&x, l.at(j, j), &remainder)
				if l.at(i, j).BitLen() > bits+1 { // This row's pivot will be negative.
					return false
				}
			} else {
				if x.Add(&x, &shift).Sign() <= 0 || !w.Running() {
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
