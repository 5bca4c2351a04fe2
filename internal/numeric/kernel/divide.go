package kernel

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

const epsilon = 0x1p-53

// Where a row of eigenvectors has its nonzeros during a merge.
const (
	firstHalf = iota
	bothHalves
	secondHalf
)

// A merger solves a symmetric tridiagonal eigenproblem by Cuppen's divide and
// conquer. Without one off-diagonal entry, T falls into two halves; in their
// eigenvectors it is D + rho z z', whose eigenvalues are the roots of the
// secular equation.
type merger struct {
	order, kept, support, slot []int
	z, gathered, mixing        buffer[float64]
	secular                    secular
}

// solve overwrites d with the ascending eigenvalues of the tridiagonal matrix
// (d, off), whose norm is near 1, and sets the rows of q to its eigenvectors.
func (m *merger) solve(e *Engine, d, off []float64, q blas64.General) bool {
	n := len(d)
	for _, s := range [...]*[]int{&m.order, &m.kept, &m.support, &m.slot} {
		*s = slices.Grow((*s)[:0], n)[:n]
	}
	clear(q.Data)
	if !m.divide(e, d, off, q) {
		return false
	}
	order, values, rows := m.sorted(d), m.z.get(n), scratch(&m.gathered, n, n)
	e.isa.copyTo(rows, q)
	copy(values, d)
	for i, from := range order {
		d[i] = values[from]
		copy(rowOf(q, i), rowOf(rows, from))
	}
	return true
}

// sorted returns the indices of d in ascending order of value.
func (m *merger) sorted(d []float64) []int {
	order := m.order[:len(d)]
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(d[i], d[j]) })
	return order
}

// divide is solve with the eigenpairs in any order, for q that starts as zero.
func (m *merger) divide(e *Engine, d, off []float64, q blas64.General) bool {
	n := len(d)
	if n == 1 {
		q.Data[0] = 1
		return true
	}
	// T = diag(T1, T2) + |b| u u', where u is 1 and sign(b) at the cut.
	h := n / 2
	b := off[h-1]
	d[h-1] -= math.Abs(b)
	d[h] -= math.Abs(b)
	q1, _, q2 := quarters(q, h)
	if !m.divide(e, d[:h], off, q1) || !m.divide(e, d[h:], off[h:], q2) {
		return false
	}
	z := m.z.get(n)
	for i := range n {
		if i < h {
			z[i], m.support[i] = q.Data[i*q.Stride+h-1]/math.Sqrt2, firstHalf
		} else {
			z[i], m.support[i] = q.Data[i*q.Stride+h]/math.Copysign(math.Sqrt2, b), secondHalf
		}
	}
	rho := 2 * math.Abs(b)
	kept := m.deflate(d, z, rho, q)
	return len(kept) == 0 || m.merge(e, kept, d, z, rho, q)
}

// deflate returns, in ascending order of d, the pairs that rho z z' changes
// beyond rounding. Of two nearly equal values it rotates one clear of z.
func (m *merger) deflate(d, z []float64, rho float64, q blas64.General) []int {
	order := m.sorted(d)
	// The floor keeps the secular equation clear of underflow.
	tol := 8 * epsilon * max(math.Abs(d[order[0]]), math.Abs(d[order[len(d)-1]]), rho, 1e-30)
	kept := m.kept[:0]
	for _, j := range order {
		if rho*math.Abs(z[j]) <= tol {
			continue
		}
		if len(kept) > 0 {
			i := kept[len(kept)-1]
			r := math.Sqrt(z[i]*z[i] + z[j]*z[j])
			c, s := z[j]/r, -z[i]/r
			if gap := d[j] - d[i]; math.Abs(gap*c*s) <= tol {
				x, y := rowOf(q, i), rowOf(q, j)
				for l := range x {
					x[l], y[l] = c*x[l]+s*y[l], c*y[l]-s*x[l]
				}
				d[i], d[j], z[j] = d[i]+gap*s*s, d[j]-gap*s*s, r
				if m.support[i] != m.support[j] {
					m.support[j] = bothHalves
				}
				kept = kept[:len(kept)-1]
			}
		}
		kept = append(kept, j)
	}
	return kept
}

// merge replaces the kept eigenpairs with those of D + rho z z'. Grouping the
// old vectors by their support halves the cost of the product.
func (m *merger) merge(e *Engine, kept []int, d, z []float64, rho float64, q blas64.General) bool {
	n, h, k := len(d), len(d)/2, len(kept)
	work := scratch(&m.gathered, 2*k, n)
	old, merged := View(work, 0, 0, k, n), View(work, k, 0, k, n)
	var ends [secondHalf + 1]int
	next := 0
	for support := range ends {
		for i, row := range kept {
			if m.support[row] == support {
				m.slot[i] = next
				copy(rowOf(old, next), rowOf(q, row))
				next++
			}
		}
		ends[support] = next
	}

	mixing := scratch(&m.mixing, k, k)
	if !m.secular.solve(e, kept, m.slot, d, z, rho, mixing) {
		return false
	}
	first, second := ends[bothHalves], ends[firstHalf]
	e.Gemm(blas.NoTrans, blas.NoTrans, 1, View(mixing, 0, 0, k, first), View(old, 0, 0, first, h), 0, View(merged, 0, 0, k, h))
	e.Gemm(blas.NoTrans, blas.NoTrans, 1, View(mixing, 0, second, k, k-second), View(old, second, h, k-second, n-h), 0, View(merged, 0, h, k, n-h))
	for i, row := range kept {
		copy(rowOf(q, row), rowOf(merged, i))
	}
	return true
}
