package certify_test

import (
	"math/big"
	"slices"

	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/witness"
)

// The oracle works on second moments, where the search and the checker work on
// Lyapunov functions. Its precision leaves 70 digits beside a triple root at a gap of 1e-15.
const oracleBits = 512

func wide(x float64) *big.Float { return new(big.Float).SetPrec(oracleBits).SetFloat64(x) }

func plus(a, b *big.Float) *big.Float  { return new(big.Float).Add(a, b) }
func minus(a, b *big.Float) *big.Float { return new(big.Float).Sub(a, b) }
func over(a, b *big.Float) *big.Float  { return new(big.Float).Quo(a, b) }

func times(a *big.Float, more ...*big.Float) *big.Float {
	for _, b := range more {
		a = new(big.Float).Mul(a, b)
	}
	return a
}

// table is a matrix whose entries are never changed in place.
type table [][]*big.Float

func newTable(rows, cols int, entry func(i, j int) *big.Float) table {
	a := make(table, rows)
	for i := range a {
		a[i] = make([]*big.Float, cols)
		for j := range cols {
			a[i][j] = entry(i, j)
		}
	}
	return a
}

func scalarTable(order int, x *big.Float) table {
	zero := wide(0)
	return newTable(order, order, func(i, j int) *big.Float {
		if i == j {
			return x
		}
		return zero
	})
}

func (a table) mul(b table) table {
	return newTable(len(a), len(b[0]), func(i, j int) *big.Float {
		sum, term := wide(0), wide(0)
		for l := range b {
			sum.Add(sum, term.Mul(a[i][l], b[l][j]))
		}
		return sum
	})
}

func (a table) scale(x *big.Float) table {
	return newTable(len(a), len(a[0]), func(i, j int) *big.Float { return times(x, a[i][j]) })
}

// clearBelow subtracts row j from the later rows, so that their column j is 0.
func (a table) clearBelow(j int) {
	for _, row := range a[j+1:] {
		if row[j].Sign() == 0 {
			continue
		}
		factor := over(row[j], a[j][j])
		for l := j + 1; l < len(row); l++ {
			if a[j][l].Sign() != 0 {
				row[l] = minus(row[l], times(factor, a[j][l]))
			}
		}
	}
}

// solve takes the last column as the right side, and destroys a. It returns nil if a is singular.
func (a table) solve() []*big.Float {
	n := len(a)
	for j := range n {
		at := slices.IndexFunc(a[j:], func(row []*big.Float) bool { return row[j].Sign() != 0 })
		if at < 0 {
			return nil
		}
		a[j], a[j+at] = a[j+at], a[j]
		a.clearBelow(j)
	}
	x := make([]*big.Float, n)
	for i, row := range slices.Backward(a) {
		sum := row[n]
		for j := i + 1; j < n; j++ {
			if row[j].Sign() != 0 {
				sum = minus(sum, times(row[j], x[j]))
			}
		}
		x[i] = over(sum, row[i])
	}
	return x
}

// definite destroys a.
func (a table) definite() bool {
	for j := range a {
		if a[j][j].Sign() <= 0 {
			return false
		}
		a.clearBelow(j)
	}
	return true
}

// closedLoop is Ā + B̄·h·C̄.
func closedLoop(o control.Realization, h table) table {
	k := o.Order()
	return newTable(k*len(h), k*len(h), func(i, j int) *big.Float {
		x := times(wide(o.B[i%k]), h[i/k][j/k], wide(o.C[j%k]))
		if i/k == j/k {
			x = plus(x, wide(o.A[i%k*k+j%k]))
		}
		return x
	})
}

// pair numbers the entries of a symmetric matrix.
func pair(i, j int) int { return max(i, j)*(max(i, j)+1)/2 + min(i, j) }

// addCongruence adds weight·(aXaᵀ) to the equations from row at on, whose unknown X starts there too.
func (a table) addCongruence(at int, weight *big.Float, m table) {
	for i := range m {
		for p, left := range m[i] {
			if left.Sign() == 0 {
				continue
			}
			left = times(weight, left)
			for j := range i + 1 {
				row := a[at+pair(i, j)]
				for q, right := range m[j] {
					row[at+pair(p, q)] = plus(row[at+pair(p, q)], times(left, right))
				}
			}
		}
	}
}

// moments is the map X ↦ E ξ⁺ξ⁺ᵀ on the covariance X of the state, which has a block for each group.
type moments struct {
	optimizer control.Realization
	groups    []group
	// shared·hᵢ·Σⱼ nⱼhⱼ·E θⱼ² is the part of isotropic noise that all modes feed. Their groups have one coordinate.
	shared *big.Float
}

// group is a set of coordinates that move together, and its number of copies.
// Its gradient has the mean h·θ, and an error of covariance weight·Σ gθθᵀg over its samples g.
type group struct {
	h             table
	samples       []table
	weight, count *big.Float
}

// settle solves ρ²X − map(X) = force, where the curvature is scaled by factor
// in the mean but not in the noise. It returns nil if that has no solution.
func (m moments) settle(rho, factor *big.Float, force func(g group, i, j int) *big.Float) []table {
	o, k := m.optimizer, m.optimizer.Order()
	open := control.Realization{A: make([]float64, k*k), B: o.B, C: o.C}
	order := k * len(m.groups[0].h)
	size, zero := pair(order, 0), wide(0)
	last := size * len(m.groups) // The unknown Σ nⱼhⱼ·E θⱼ².
	a := newTable(last+1, last+2, func(int, int) *big.Float { return zero })
	a[last][last] = wide(-1)
	for n, g := range m.groups {
		at := n * size
		for i := range order {
			for j := range i + 1 {
				row := at + pair(i, j)
				a[row][row], a[row][last+1] = times(rho, rho), force(g, i, j)
				if m.shared != nil {
					a[row][last] = times(wide(-o.B[i]), wide(o.B[j]), m.shared, g.h[0][0])
					a[last][row] = times(wide(float64(1+min(i-j, 1))), wide(o.C[i]), wide(o.C[j]), g.count, g.h[0][0])
				}
			}
		}
		a.addCongruence(at, wide(-1), closedLoop(o, g.h.scale(factor)))
		for _, sample := range g.samples {
			a.addCongruence(at, minus(zero, g.weight), closedLoop(open, sample))
		}
	}
	x := a.solve()
	if x == nil {
		return nil
	}
	blocks := make([]table, len(m.groups))
	for n := range blocks {
		blocks[n] = newTable(order, order, func(i, j int) *big.Float { return x[n*size+pair(i, j)] })
	}
	return blocks
}

// exceeds reports whether the true gap is above the given one. The map keeps
// the semidefinite cone, so that is so exactly when ρ²X − map(X) = I has a solution X ≻ 0.
func (m moments) exceeds(gap float64, factor *big.Float) bool {
	if gap >= 1 {
		return false
	}
	blocks := m.settle(minus(wide(1), wide(gap)), factor, func(_ group, i, j int) *big.Float { return wide(float64(1 - min(i-j, 1))) })
	return blocks != nil && !slices.ContainsFunc(blocks, func(x table) bool { return !x.definite() })
}

// risk is the steady-state loss when the gradient's noise has the further covariance variance·H.
func (m moments) risk(variance float64, factor *big.Float) float64 {
	o, k := m.optimizer, m.optimizer.Order()
	total := wide(0)
	for n, x := range m.settle(wide(1), factor, func(g group, i, j int) *big.Float {
		return times(wide(o.B[i%k]), g.h[i/k][j/k], wide(o.B[j%k]))
	}) {
		g := m.groups[n]
		for i := range x {
			for j := range x {
				total = plus(total, times(g.count, wide(o.C[i%k]), g.h[i/k][j/k], wide(o.C[j%k]), x[i][j]))
			}
		}
	}
	value, _ := total.Float64()
	return value * variance / 2
}

// isotropicMoments has the noise a·hᵢ(Σ nⱼhⱼθⱼ² + 2hᵢθᵢ²), with a = (1/b − 1/N)·d/(d + 2).
func isotropicMoments(o control.Realization, values, counts []float64, batch, samples float64) moments {
	d := 0.0
	for _, count := range counts {
		d += count
	}
	m := moments{optimizer: o, shared: over(times(wide(samples-batch), wide(d)), times(wide(samples), wide(batch), wide(d+2)))}
	for i, value := range values {
		h := table{{wide(value)}}
		m.groups = append(m.groups, group{h: h, samples: []table{h}, weight: plus(m.shared, m.shared), count: wide(counts[i])})
	}
	return m
}

// dataMoments has the noise of Bernoulli batches from the rows of x, which must have full column rank.
func dataMoments(o control.Realization, x [][]float64, outputs int, batch float64) moments {
	d, samples := len(x[0]), float64(len(x)/outputs)
	gram := func(rows [][]float64) table {
		return newTable(d, d, func(i, j int) *big.Float {
			sum := wide(0)
			for _, row := range rows {
				sum = plus(sum, times(wide(row[i]), wide(row[j])))
			}
			return sum
		})
	}
	g := group{h: gram(x).scale(over(wide(1), wide(samples))), weight: over(wide(samples-batch), wide(batch*samples*samples)), count: wide(1)}
	for rows := range slices.Chunk(x, outputs) {
		if batch < samples {
			g.samples = append(g.samples, gram(rows))
		}
	}
	return moments{optimizer: o, groups: []group{g}}
}

// runExceeds reports whether the gap of a witness's periodic run is above the given one.
func runExceeds(w *witness.Witness, gap float64) bool {
	if gap >= 1 {
		return false
	}
	h, n := w.Eigenvalues, len(w.Eigenvalues)
	order := n * w.Optimizer.Order()
	period, known := scalarTable(order, wide(1)), map[[2]int]table{}
	for r, steps := range w.Runs {
		key := [2]int{r % len(w.Phases), int(steps)}
		if p := w.Phases[key[0]]; known[key] == nil {
			step := closedLoop(w.Optimizer, perturbedHessian(h, p, w.FirstOrder)).scale(over(wide(1), minus(wide(1), wide(gap))))
			known[key] = scalarTable(order, wide(1))
			for left := key[1]; left > 0; left /= 2 {
				if left%2 == 1 {
					known[key] = step.mul(known[key])
				}
				step = step.mul(step)
			}
		}
		period = known[key].mul(period)
	}
	// The period's matrix is the closed loop of A = 0 and B = C = 1.
	unit := control.Realization{A: []float64{0}, B: []float64{1}, C: []float64{1}}
	return moments{optimizer: unit, groups: []group{{h: period}}}.exceeds(0, wide(1))
}

// perturbedHessian is J′ᵀJ′ for J′ = (I + M)J(I + N)ᵀ, or H + Jᵀ(M + Mᵀ)J + NH + HNᵀ.
func perturbedHessian(h []float64, p witness.Phase, firstOrder bool) table {
	n := len(h)
	unit, root := scalarTable(n, wide(1)), func(i int) *big.Float { return wide(0).Sqrt(wide(h[i])) }
	if firstOrder {
		return newTable(n, n, func(i, j int) *big.Float {
			left := times(times(root(i), root(j)), plus(wide(p.M[i*n+j]), wide(p.M[j*n+i])))
			right := plus(times(wide(p.N[i*n+j]), wide(h[j])), times(wide(h[i]), wide(p.N[j*n+i])))
			return plus(times(unit[i][j], wide(h[i])), plus(left, right))
		})
	}
	jacobian := newTable(n, n, func(i, j int) *big.Float { return times(plus(unit[i][j], wide(p.M[i*n+j])), root(j)) }).
		mul(newTable(n, n, func(i, j int) *big.Float { return plus(unit[i][j], wide(p.N[j*n+i])) }))
	return newTable(n, n, func(i, j int) *big.Float { return jacobian[j][i] }).mul(jacobian)
}
