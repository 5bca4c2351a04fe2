package exact

import "math/big"

// Add is the sum of its terms.
func (w *Workspace) Add(first Matrix, rest ...Matrix) Matrix { return w.combine(first, +1, rest) }

// Sub is the first term less all the others.
func (w *Workspace) Sub(first Matrix, rest ...Matrix) Matrix { return w.combine(first, -1, rest) }

// Less reports whether the scalar a is below b.
func (w *Workspace) Less(a, b Matrix) bool { return w.Sub(a, b).Sign() < 0 }

// Stack puts each part below the one before.
func (w *Workspace) Stack(parts ...Matrix) Matrix {
	rows, cols, exp, den := 0, 0, parts[0].exp, parts[0].den
	for _, a := range parts {
		rows, cols, exp, den = rows+a.rows, max(cols, a.cols), min(exp, a.exp), commonDenominator(den, a.den)
	}
	out, row := w.shaped(rows, cols, exp, den), 0
	for _, a := range parts {
		w.place(out, row, 0, w.over(a, den), +1)
		row += a.rows
	}
	return out
}

// Repeat is I ⊗ a, with n copies of a on the diagonal.
func (w *Workspace) Repeat(n int, a Matrix) Matrix {
	out := w.shaped(n*a.rows, n*a.cols, a.exp, a.den)
	for i := range n {
		w.place(out, i*a.rows, i*a.cols, a, +1)
	}
	return out
}

// combine is first + sign·Σ rest.
func (w *Workspace) combine(first Matrix, sign int, rest []Matrix) Matrix {
	rows, cols, exp, den := first.rows, first.cols, first.exp, first.den
	for _, a := range rest {
		rows, cols = max(rows, a.rows), max(cols, a.cols)
		if !a.IsZero() {
			exp, den = min(exp, a.exp), commonDenominator(den, a.den)
		}
	}
	out := w.shaped(rows, cols, exp, den)
	w.place(out, 0, 0, w.over(first, den), +1)
	for _, a := range rest {
		if !a.IsZero() {
			w.place(out, 0, 0, w.over(a, den), sign)
		}
	}
	return out
}

// place adds sign·a to the block of out that starts at (row, col).
// It needs the same denominator in both, and out.exp ≤ a.exp.
func (w *Workspace) place(out Matrix, row, col int, a Matrix, sign int) {
	for i := 0; i < a.rows && w.Running(); i++ {
		for j := range a.cols {
			x, z := a.at(i, j), out.at(row+i, col+j)
			if x.Sign() == 0 {
				continue
			}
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

// commonDenominator is the least common multiple, where nil stands for 1.
func commonDenominator(a, b *big.Int) *big.Int {
	switch {
	case a == nil:
		return b
	case b == nil || a.Cmp(b) == 0:
		return a
	}
	z := new(big.Int).GCD(nil, nil, a, b)
	return z.Mul(z.Quo(a, z), b)
}

// over is a, written over den, which is a multiple of its own denominator.
func (w *Workspace) over(a Matrix, den *big.Int) Matrix {
	if a.den == den {
		return a
	}
	factor := den
	if a.den != nil {
		factor = new(big.Int).Quo(den, a.den)
	}
	return w.scaled(factor, a, a.exp, den)
}
