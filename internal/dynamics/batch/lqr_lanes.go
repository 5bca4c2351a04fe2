package batch

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/control"
)

// A policyProgram solves the equations of [control.OptimalLoop] across lanes. The first is a
// linear system in the upper triangle of Y, and the second is its transpose, so
// one LU factorisation serves both. Lanes cannot pivot, and need not: where Y is
// near I, the system's symmetric part is negative definite.
type policyProgram struct {
	*kernel.Program
	gain, gradient []kernel.Slot
	gap, trace     kernel.Slot   // h and tr Y.
	pivots         []kernel.Slot // Of Y. All are positive exactly when K stabilizes.
}

// A grid is a matrix of slots.
type grid [][]kernel.Slot

func newGrid(rows, cols int, at func(i, j int) kernel.Slot) grid {
	g := make(grid, rows)
	for i := range g {
		g[i] = make([]kernel.Slot, cols)
		for j := range cols {
			g[i][j] = at(i, j)
		}
	}
	return g
}

func (g grid) transpose() grid {
	return newGrid(len(g[0]), len(g), func(i, j int) kernel.Slot { return g[j][i] })
}

// terms lists the first count terms of entry (i, j) of the product ab.
func terms(a, b grid, i, j, count int) []kernel.Term {
	list := make([]kernel.Term, count)
	for k := range list {
		list[k] = kernel.Term{a[i][k], b[k][j]}
	}
	return list
}

func (p *policyProgram) constants(a mat.Matrix) grid {
	rows, cols := a.Dims()
	return newGrid(rows, cols, func(i, j int) kernel.Slot { return p.Constant(a.At(i, j)) })
}

func (p *policyProgram) product(a, b grid) grid {
	return newGrid(len(a), len(b[0]), func(i, j int) kernel.Slot { return p.Sum(terms(a, b, i, j, len(b))) })
}

// minusProduct returns c − ab.
func (p *policyProgram) minusProduct(c, a, b grid) grid {
	return newGrid(len(a), len(b[0]), func(i, j int) kernel.Slot { return p.Reduce(c[i][j], terms(a, b, i, j, len(b)), kernel.One) })
}

func newPolicyProgram(l control.OptimalLoop) *policyProgram {
	m, n := l.Gain.Dims()
	var twice mat.Dense
	twice.Scale(2, l.W)
	p := &policyProgram{Program: kernel.NewProgram()}
	offset := newGrid(m, n, func(i, j int) kernel.Slot {
		p.gain = append(p.gain, p.Input())
		return p.Reduce(p.gain[i*n+j], []kernel.Term{{p.Constant(l.Gain.At(i, j)), kernel.One}}, kernel.One)
	})
	delta := p.product(offset, p.constants(l.Basis))
	weighted, loop := p.product(p.constants(&twice), delta), p.minusProduct(p.constants(l.A), p.constants(l.F), delta)
	equations := p.continuousSystem
	if l.Discrete {
		equations = p.sampledSystem
	}
	y, twiceD := p.solveBoth(equations(loop), l.Sigma0, delta.transpose(), weighted)
	lever, felt := p.constants(l.F.T()), twiceD
	if l.Discrete {
		lever, felt = p.product(lever, twiceD), loop
	}
	p.gradient = slices.Concat(p.product(p.product(p.minusProduct(weighted, lever, felt), y), p.constants(l.Basis.T()))...)
	diagonal := func() (slots []kernel.Slot) {
		for i := range y {
			slots = append(slots, y[i][i])
		}
		return slots
	}
	p.trace = p.Sum(pairs(diagonal(), slices.Repeat([]kernel.Slot{kernel.One}, n)))
	p.factorize(y)
	p.pivots = diagonal()
	return p
}

// share halves the diagonal equations, and counts the diagonal weights once.
func share(i, j int) float64 {
	if i == j {
		return 0.5
	}
	return 1
}

func emptySystem(n int) grid {
	return newGrid(packed(n, 0), packed(n, 0), func(int, int) kernel.Slot { return kernel.Zero })
}

// continuousSystem returns the map from Y to aY + Yaᵀ.
func (p *policyProgram) continuousSystem(a grid) grid {
	system := emptySystem(len(a))
	for j := range a {
		for i := range j + 1 {
			row := packed(i, j)
			for k := range a {
				system[row][packed(k, j)], system[row][packed(i, k)] = a[i][k], a[j][k]
			}
			if i != j {
				system[row][row] = p.Reduce(a[i][i], []kernel.Term{{a[j][j], kernel.MinusOne}}, kernel.One)
			}
		}
	}
	return system
}

// sampledSystem returns the map from Y to aYaᵀ − Y.
func (p *policyProgram) sampledSystem(a grid) grid {
	system := emptySystem(len(a))
	for j := range a {
		for i := range j + 1 {
			for l := range a {
				for k := range l + 1 {
					products, identity := []kernel.Term{{a[i][k], a[j][l]}}, kernel.Zero
					if k != l {
						products = append(products, kernel.Term{a[i][l], a[j][k]})
					}
					if k == i && l == j {
						identity = kernel.One
					}
					system[packed(i, j)][packed(k, l)] = p.Reduce(identity, products, p.Constant(-share(i, j)))
				}
			}
		}
	}
	return system
}

// solveBoth returns Y and 2D, given Y's equation with its constant term, and two
// factors of 2ΔᵀWΔ. It also sets the gap.
func (p *policyProgram) solveBoth(system grid, source mat.Matrix, left, right grid) (y, twiceD grid) {
	n := len(left)
	constant, weight := make([]kernel.Slot, len(system)), make([]kernel.Slot, len(system))
	for j := range n {
		for i := range j + 1 {
			constant[packed(i, j)] = p.Constant(-share(i, j) * source.At(i, j))
			weight[packed(i, j)] = p.Reduce(kernel.Zero, terms(left, right, i, j, len(right)), p.Constant(share(i, j)))
		}
	}
	inverses := p.factorize(system)
	upper := p.substitute(system, constant, nil, inverses)
	adjoint := p.substitute(system.transpose(), weight, inverses, nil)
	p.gap = p.Reduce(kernel.Zero, pairs(weight, upper), kernel.One)
	return newGrid(n, n, func(i, j int) kernel.Slot { return upper[packed(i, j)] }),
		newGrid(n, n, func(i, j int) kernel.Slot { return adjoint[packed(i, j)] })
}

// factorize replaces a by L and U, where L has a unit diagonal, and returns the
// inverses of U's diagonal.
func (p *policyProgram) factorize(a grid) (inverses []kernel.Slot) {
	for k := range a {
		for j := k; j < len(a); j++ {
			a[k][j] = p.Reduce(a[k][j], terms(a, a, k, j, k), kernel.One)
		}
		inverses = append(inverses, p.Inverse(a[k][k]))
		for i := k + 1; i < len(a); i++ {
			a[i][k] = p.Reduce(a[i][k], terms(a, a, i, k, k), inverses[k])
		}
	}
	return inverses
}

// substitute solves with the two triangles of lu, given the inverses of their
// diagonals, or nil for ones.
func (p *policyProgram) substitute(lu grid, b, lower, upper []kernel.Slot) []kernel.Slot {
	scale := func(inverses []kernel.Slot, i int) kernel.Slot {
		if inverses == nil {
			return kernel.One
		}
		return inverses[i]
	}
	x := make([]kernel.Slot, len(b))
	for i := range x {
		x[i] = p.Reduce(b[i], pairs(lu[i][:i], x), scale(lower, i))
	}
	for i := len(x) - 1; i >= 0; i-- {
		x[i] = p.Reduce(x[i], pairs(lu[i][i+1:], x[i+1:]), scale(upper, i))
	}
	return x
}

func pairs(a, b []kernel.Slot) []kernel.Term {
	list := make([]kernel.Term, len(a))
	for k := range list {
		list[k] = kernel.Term{a[k], b[k]}
	}
	return list
}

func (p *policyProgram) evaluator() Evaluator {
	machine := p.NewMachine()
	return func(z blas64.General, count int, grad, h []float64) {
		width := z.Cols
		for first := 0; first < count; first += kernel.Block {
			last := min(first+kernel.Block, width)
			for i, slot := range p.gain {
				copy(machine.At(slot)[:], z.Data[i*width+first:i*width+last])
			}
			machine.Run()
			copy(h[first:last], machine.At(p.gap)[:])
			for i := range len(grad) / width {
				copy(grad[i*width+first:i*width+last], machine.At(p.gradient[i])[:])
			}
			for _, slot := range p.pivots {
				for j, pivot := range machine.At(slot)[:last-first] {
					if !(pivot > 0) {
						h[first+j] = math.NaN()
					}
				}
			}
			for j, trace := range machine.At(p.trace)[:last-first] {
				if !(math.Abs(trace) < nearBoundary) {
					h[first+j] = math.Inf(1)
				}
			}
		}
	}
}
