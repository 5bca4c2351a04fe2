package kernel

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/gonum"
)

// An eigenSolver is the workspace of SymEigen, which reduces A to the
// tridiagonal T = Q'AQ, solves that by divide and conquer, and applies Q.
type eigenSolver struct {
	off, tau, vectors, pairs, swapped, block buffer[float64]
	merger                                   merger
}

// SymEigen puts the eigenvalues of the symmetric A, held in its lower triangle,
// in values, ascending. With vectors, row i of A becomes the unit eigenvector of
// values[i]; without, all of A is left undefined. It reports false if A is not
// finite or the iteration fails to converge.
func (e *Engine) SymEigen(a blas64.General, values []float64, vectors bool) bool {
	n := order(&a)
	values = prefix(values, n)
	if n == 0 {
		return true
	}
	exponent, ok := normalize(a)
	if !ok {
		return false
	}
	if e.eigen == nil {
		e.eigen = new(eigenSolver)
	}
	s := e.eigen
	off, tau := s.off.get(n), s.tau.get(n)
	s.tridiagonalize(e, a, values, off, tau)
	for i := 1; i < n; i++ {
		// Such an entry is far below rounding, and Gonum's Dsterf panics on a
		// block so small that it has to rescale it.
		if math.Abs(off[i]) < 1e-100 {
			off[i] = 0
		}
	}
	if vectors {
		z := scratch(&s.vectors, n, n)
		if !s.merger.solve(e, values, off[1:], z) {
			return false
		}
		s.applyReflectors(e, a, tau, z)
		e.isa.copyTo(a, z)
	} else if !(gonum.Implementation{}).Dsterf(n, values, off[1:]) {
		return false
	}
	for i, v := range values {
		values[i] = math.Ldexp(v, exponent)
	}
	return true
}

// normalize divides a lower triangle by 2^exponent to bring its largest entry
// near 1, so that squares neither overflow nor underflow while they matter. It
// reports whether the triangle is finite.
func normalize(a blas64.General) (exponent int, ok bool) {
	var largest uint64 // Bit patterns order as magnitudes do, with NaN last.
	for i := range a.Rows {
		for _, v := range rowOf(a, i)[:i+1] {
			largest = max(largest, math.Float64bits(v)&^(1<<63))
		}
	}
	if largest > math.Float64bits(math.MaxFloat64) {
		return 0, false
	}
	_, exponent = math.Frexp(math.Float64frombits(largest))
	exponent = max(exponent, -1022)
	factor := math.Ldexp(1, -exponent)
	for i := range a.Rows {
		row := rowOf(a, i)[:i+1]
		Scale(factor, row, row)
	}
	return exponent, true
}

// reflector overwrites x with the v, ending in 1, for which (I - tau v v') x is
// zero but for a last entry beta. The matrix that x comes from is normalized.
func reflector(x []float64) (beta, tau float64) {
	last := len(x) - 1
	head, alpha := x[:last], x[last]
	x[last] = 1
	squares := Dot(head, head)
	if squares < 1e-200 { // Far below rounding, and near to underflow.
		return alpha, 0
	}
	beta = -math.Copysign(math.Sqrt(alpha*alpha+squares), alpha)
	Scale(1/(alpha-beta), head, head)
	return beta, (beta - alpha) / beta
}

// tridiagonalize works up from the last row. It leaves T[i, i] in diagonal[i],
// T[i, i-1] in off[i], and the reflector of row i left of that row's diagonal.
//
// A reflector changes A by -(v w' + w v'). A block of these changes is held
// back, as rows of pairs (v, w) and of swapped (w, v), and applied as one product.
func (s *eigenSolver) tridiagonalize(e *Engine, a blas64.General, diagonal, off, tau []float64) {
	const block = 16

	coefficients := s.block.get(2 * block)
	for end := a.Rows; end > 0; end -= block {
		start := max(end-block, 0)
		pairs, swapped := scratch(&s.pairs, 2*block, end), scratch(&s.swapped, 2*block, end)
		for i := end - 1; i >= start; i-- {
			held, row := 2*(end-1-i), rowOf(a, i)
			for r := range held {
				coefficients[r] = swapped.Data[r*swapped.Stride+i]
			}
			e.Gemv(blas.Trans, -1, View(pairs, 0, 0, held, i+1), coefficients, 1, row)
			diagonal[i] = row[i]
			if i == 0 {
				return
			}
			v, w := row[:i], rowOf(pairs, held+1)[:i]
			off[i], tau[i] = reflector(v)

			// w = p - (tau/2)(p'v) v, where p = tau A v with the held changes.
			e.Symv(tau[i], View(a, 0, 0, i, i), v, 0, w)
			pending := View(pairs, 0, 0, held, i)
			e.Gemv(blas.NoTrans, tau[i], pending, v, 0, coefficients)
			for r := 0; r < held; r += 2 {
				coefficients[r], coefficients[r+1] = coefficients[r+1], coefficients[r]
			}
			e.Gemv(blas.Trans, -1, pending, coefficients, 1, w)
			Axpy(-tau[i]/2*Dot(w, v), v, w)
			copy(rowOf(pairs, held), v)
			copy(rowOf(swapped, held), w)
			copy(rowOf(swapped, held+1), v)
		}
		e.Gemmt(blas.Lower, blas.Trans, blas.NoTrans, -1,
			View(pairs, 0, 0, 2*block, start), View(swapped, 0, 0, 2*block, start), 1, View(a, 0, 0, start, start))
	}
}

// applyReflectors turns the rows of z from eigenvectors of T into those of A:
// Z = Z H_1 H_2 ... A block of reflectors, the rows of V, multiplies to
// I - V' inv(S) V, where S is the upper triangle of V V' with 1/tau on its
// diagonal.
func (s *eigenSolver) applyReflectors(e *Engine, a blas64.General, tau []float64, z blas64.General) {
	const block = 64
	n := a.Rows
	for start := 1; start < n; start += block {
		count := min(block, n-start)
		length := start + count - 1
		v := scratch(&s.pairs, count, length)
		clear(v.Data)
		for r := range count {
			if i := start + r; tau[i] != 0 {
				copy(rowOf(v, r), rowOf(a, i)[:i])
			}
		}
		gram := scratch(&s.block, count, count)
		e.Syrk(blas.Upper, blas.NoTrans, 1, v, 0, gram)
		for r := range count {
			// A reflector with tau = 0 has a zero row, which any pivot suits.
			gram.Data[r*gram.Stride+r] = 1 / max(tau[start+r], 0.5)
		}
		left, w := View(z, 0, 0, n, length), scratch(&s.swapped, n, count)
		e.Gemm(blas.NoTrans, blas.Trans, 1, left, v, 0, w)
		e.Trsm(blas.Right, blas.Upper, blas.NoTrans, 1, gram, w)
		e.Gemm(blas.NoTrans, blas.NoTrans, -1, w, v, 1, left)
	}
}
