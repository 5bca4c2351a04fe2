package control

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/schur"
)

// bordered returns [D C; B A − shift·I], balanced, for one input and one output. B and C
// are first scaled to A's size, which divides the transfer function by unit.
func (s stateSpace) bordered(shift float64) (m blas64.General, unit float64) {
	n := s.a.Rows
	m = dense.New(n+1, n+1)
	dense.Paste(m, 1, 1, s.a)
	dense.Shift(m, -shift)
	exponent := func(g blas64.General) int { _, e := math.Frexp(dense.MaxAbs(g.Data)); return e }
	size := exponent(m)
	in, out := math.Ldexp(1, exponent(s.b)-size), math.Ldexp(1, exponent(s.c)-size)
	for i := range n {
		m.Data[1+i], m.Data[(1+i)*m.Stride] = s.c.Data[i]/out, s.b.Data[i]/in
	}
	schur.Balance(m)
	m.Data[0] = s.d.Data[0] / in / out
	return m, in * out
}

// zeroDynamics returns a matrix whose eigenvalues are the zeros, the gain, and the
// size of the numbers that the matrix was computed from.
//
// In Hessenberg form the input reaches state r through r integrators. The first
// state that the output sees gives the relative degree, and holding the output at
// zero ties that state to the later ones.
func (s stateSpace) zeroDynamics(shift float64) (dynamics blas64.General, gain, norm float64) {
	m, gain := s.bordered(shift)
	n, out, r := s.a.Rows, dense.Row(m, 0), 0
	if out[0] == 0 {
		e := engineFor(n)
		defer e.Close()
		schur.Hessenberg(e, m, false)
		noise := 16 * schur.Eps * float64(n) * floats.Norm(out, 2)
		for ; r <= n && math.Abs(out[r]) <= noise; r++ {
			if r < n {
				gain *= dense.Row(m, r+1)[r]
			}
		}
		if r > n || gain == 0 {
			return blas64.General{}, 0, 0
		}
	}
	dynamics = cut(m, r+1, r+1, n-r, n-r)
	norm = dense.MaxAbs(dynamics.Data)
	for i := range n - r {
		kernel.Axpy(-dense.Row(m, r+1+i)[r]/out[r], out[r+1:], dense.Row(dynamics, i))
	}
	dense.Shift(dynamics, shift)
	return dynamics, gain * out[r], norm
}

// modes returns the eigenvalues of a. Those that only rounding keeps from 0, or
// from ±1 in discrete time, are put there: an integrator that strays to the
// unstable side would turn the phase by 360°. If a is the result of a
// computation, norm is the size of its inputs, and otherwise 0.
func modes(a blas64.General, norm float64, discrete bool) ([]complex128, error) {
	if a.Rows == 0 {
		return nil, nil
	}
	shift := origin(discrete)
	a = dense.Clone(a)
	dense.Shift(a, -shift)
	if norm == 0 {
		schur.Balance(a)
	}
	roots, err := eigenvalues(dense.Clone(a))
	if err != nil {
		return nil, err
	}
	norm = max(norm, dense.MaxAbs(a.Data)) + shift
	snap(roots, a, 0, norm)
	if discrete {
		snap(roots, a, -1, norm)
		snap(roots, a, -2, norm)
	}
	for i := range roots {
		roots[i] += complex(shift, 0)
	}
	return roots, nil
}

// snap moves a cluster of a's eigenvalues to the point at. Rounding spreads a
// k-fold eigenvalue by eps^(1/k), but changes its polynomial only by eps.
func snap(roots []complex128, a blas64.General, at, norm float64) {
	const largestCluster, reach = 6, 0.01
	point, noise := complex(at, 0), 8*schur.Eps*float64(a.Rows)
	var near []int
	for i, r := range roots {
		if taxicab(r-point) <= reach*norm {
			near = append(near, i)
		}
	}
	slices.SortFunc(near, func(i, j int) int { return cmp.Compare(taxicab(roots[i]-point), taxicab(roots[j]-point)) })
	exact := len(near) == 0 || roots[near[0]] == point
	p, size := [largestCluster + 1]complex128{1}, 0
	for k, i := range near[:min(len(near), largestCluster)] {
		var worst float64
		for j := k + 1; j > 0; j-- {
			p[j] -= p[j-1] * (roots[i] - point) / complex(norm, 0)
			worst = max(worst, taxicab(p[j]))
		}
		next := reach
		if k+1 < len(near) {
			next = taxicab(roots[near[k+1]]-point) / norm
		}
		splitsPair := imag(roots[i]) != 0 && taxicab(roots[i]-point)/norm == next
		// Other eigenvalues nearby make a cluster more sensitive, but leave it centred.
		centred := !exact && worst <= 1e4*noise && taxicab(p[1]) <= 1e-7*next
		if (worst <= noise || centred) && !splitsPair {
			size = k + 1
		}
	}
	if size > 0 && !exact && !singularAt(a, at, noise*norm) {
		return // Slow modes of a stiff system, which are well resolved.
	}
	for _, i := range near[:size] {
		roots[i] = point
	}
}

// singularAt reports whether a − at·I is singular to within noise, by one step of inverse iteration.
func singularAt(a blas64.General, at, noise float64) bool {
	a, x := dense.Clone(a), dense.New(a.Rows, 1)
	dense.Shift(a, -at)
	for i := range x.Data {
		x.Data[i] = math.Cos(float64(i * i))
	}
	return !dense.Solve(kernel.New(1), a, x) || 10*noise*dense.MaxAbs(x.Data) >= 1
}

// eigenvalues overwrites a.
func eigenvalues(a blas64.General) ([]complex128, error) {
	if a.Rows == 0 {
		return nil, nil
	}
	e := engineFor(a.Rows)
	defer e.Close()
	return schur.Eigenvalues(context.Background(), e, a)
}
