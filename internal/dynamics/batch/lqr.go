package batch

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/control"
)

// maxStates is the largest plant whose Lyapunov equations are solved across
// lanes. That costs n⁶/24 operations, and a Schur form for each path about 30n³.
const maxStates = 16

// A policyProgram computes the LQR gap and gradient of a gain K = K* + Δ:
//
//	(A − FK)Y + Y(A − FK)ᵀ + I = 0,      h = tr(ΔᵀRΔ·Y)
//	(A − FK)ᵀD + D(A − FK) + ΔᵀRΔ = 0,   ∇J = 2(RΔ − FᵀD)Y
//
// The first equation is a linear system in the upper triangle of Y, and the
// second is its transpose, so one LU factorisation serves both. Lanes cannot
// pivot. So the states are changed to make Y = I at the optimum, where the
// closed loop's symmetric part, and the system's, is then negative definite.
type policyProgram struct {
	*kernel.Program
	gain, gradient []kernel.Slot
	gap            kernel.Slot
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

// newPolicyProgram returns nil if the plant is too large or too ill-conditioned.
func newPolicyProgram(cost *control.PolicyCost) *policyProgram {
	best := cost.Optimum().K
	m, n := best.Dims()
	policy, err := cost.At(context.Background(), mat.DenseCopyOf(best))
	var factor mat.Cholesky
	if n > maxStates || err != nil || !factor.Factorize(policy.Y) {
		return nil
	}
	var basis, inverse mat.TriDense
	if factor.LTo(&basis); inverse.InverseTri(&basis) != nil {
		return nil
	}
	a, f, _, r := cost.Plant()
	var loop, moved, input, source mat.Dense
	loop.Mul(f, best)
	loop.Sub(a, &loop)
	moved.Product(&inverse, &loop, &basis)
	input.Mul(&inverse, f)
	source.Mul(&inverse, inverse.T())
	r.Scale(2, r)

	p := &policyProgram{Program: kernel.NewProgram()}
	offset := newGrid(m, n, func(i, j int) kernel.Slot {
		p.gain = append(p.gain, p.Input())
		return p.Reduce(p.gain[i*n+j], []kernel.Term{{p.Constant(best.At(i, j)), kernel.One}}, kernel.One)
	})
	delta := p.product(offset, p.constants(&basis))
	weighted := p.product(p.constants(r), delta)
	y, twiceD := p.solveBoth(p.minusProduct(p.constants(&moved), p.constants(&input), delta), &source, delta.transpose(), weighted)
	gradient := p.product(p.product(p.minusProduct(weighted, p.constants(input.T()), twiceD), y), p.constants(basis.T()))
	for _, row := range gradient {
		p.gradient = append(p.gradient, row...)
	}
	p.factorize(y)
	for i := range y {
		p.pivots = append(p.pivots, y[i][i])
	}
	return p
}

// solveBoth returns Y and 2D for the closed loop a, given the constant term of
// Y's equation and two factors of 2ΔᵀRΔ. It also sets the gap.
func (p *policyProgram) solveBoth(a grid, source mat.Matrix, left, right grid) (y, twiceD grid) {
	n := len(a)
	size := n * (n + 1) / 2
	system := newGrid(size, size, func(int, int) kernel.Slot { return kernel.Zero })
	constant, weight := make([]kernel.Slot, size), make([]kernel.Slot, size)
	for j := range n {
		for i := range j + 1 {
			row, share := packed(i, j), 1.0
			for k := range n {
				system[row][packed(k, j)], system[row][packed(i, k)] = a[i][k], a[j][k]
			}
			if i == j {
				share = 0.5 // Diagonal equations are halved, and diagonal weights count once.
			} else {
				system[row][row] = p.Reduce(a[i][i], []kernel.Term{{a[j][j], kernel.MinusOne}}, kernel.One)
			}
			constant[row] = p.Constant(-share * source.At(i, j))
			weight[row] = p.Reduce(kernel.Zero, terms(left, right, i, j, len(right)), p.Constant(share))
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
			if h != nil {
				copy(h[first:last], machine.At(p.gap)[:])
			}
			for i := range len(grad) / width {
				copy(grad[i*width+first:i*width+last], machine.At(p.gradient[i])[:])
			}
			for _, slot := range p.pivots {
				for j, pivot := range machine.At(slot)[:last-first] {
					if !(pivot > 0) {
						markOutside(grad, width, first+j)
						markOutside(h, width, first+j)
					}
				}
			}
		}
	}
}

func markOutside(rows []float64, width, j int) {
	for ; j < len(rows); j += width {
		rows[j] = math.NaN()
	}
}
