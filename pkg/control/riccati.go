package control

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/schur"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// ErrNotStabilizable is matched by the error for a plant with a mode that is not
// stable and that no input reaches.
var ErrNotStabilizable = errors.New("the plant is not stabilizable")

// Regulator is the solution of a Riccati equation, with its feedback u = −Kx.
type Regulator struct {
	// P solves the equation. The cost from the state x is xᵀPx.
	P *mat.SymDense
	// K is the gain, with a row for each input.
	K *mat.Dense
	// Poles are the eigenvalues of A − BK.
	Poles []complex128
	// Residual is the equation's largest entry at P, relative to that of its terms.
	Residual float64
	// Marginal means that a pole cannot be told from the boundary of stability.
	// P is then the limit of stabilizing solutions, and may have only half its digits.
	Marginal bool
}

// Riccati returns the stabilizing solution of AᵀP + PA − PBR⁻¹BᵀP + Q = 0, and
// K = R⁻¹BᵀP. Q is any symmetric matrix, and R is positive definite.
func Riccati(ctx context.Context, a, b, q, r mat.Matrix) (*Regulator, error) {
	return solveRiccati(ctx, a, b, q, r, false, (*riccati).solve)
}

// DiscreteRiccati returns the stabilizing solution of
// AᵀPA − P − AᵀPB(R + BᵀPB)⁻¹BᵀPA + Q = 0, and K = (R + BᵀPB)⁻¹BᵀPA.
// Q is any symmetric matrix, R is positive definite, and A may be singular.
func DiscreteRiccati(ctx context.Context, a, b, q, r mat.Matrix) (*Regulator, error) {
	return solveRiccati(ctx, a, b, q, r, true, (*riccati).solve)
}

// riccati is an equation whose input is scaled so that R = I, and whose state is balanced.
type riccati struct {
	e        *kernel.Engine
	a, b, q  blas64.General
	root     blas64.General // The Cholesky factor of R.
	scale    []float64      // The caller's state is diag(scale) times this one.
	rough    blas64.General // The last attempt's P, if it had one.
	drift    float64        // The last Newton step beside P, which estimates its error.
	discrete bool
}

func solveRiccati(ctx context.Context, a, b, q, r mat.Matrix, discrete bool, solve func(*riccati, context.Context) (*Regulator, error)) (*Regulator, error) {
	p := &riccati{discrete: discrete}
	var err error
	if p.a, err = readSquare("A", a); err != nil {
		return nil, err
	}
	if p.b, err = readMatrix("B", b, p.a.Rows, anySize); err != nil {
		return nil, err
	}
	if p.q, err = readSymmetric("Q", q, p.a.Rows); err != nil {
		return nil, err
	}
	if p.root, err = readSymmetric("R", r, p.b.Cols); err != nil {
		return nil, err
	}
	p.e = engineFor(p.a.Rows)
	defer p.e.Close()
	if !p.e.Cholesky(p.root) {
		return nil, fault.Input("the input weight R must be positive definite, but its least eigenvalue is %.6g", leastEigenvalue(p.e, mat.DenseCopyOf(r).RawMatrix()))
	}
	p.e.Trsm(blas.Right, blas.Lower, transposed, 1, p.root, p.b)
	p.scale = slices.Repeat([]float64{1}, p.a.Rows)
	return solve(p, ctx)
}

func (p *riccati) solve(ctx context.Context) (*Regulator, error) {
	if !valid.Finite(kernel.Dot(p.b.Data, p.b.Data)) {
		return nil, fault.Input("BR⁻¹Bᵀ overflows; rescale the inputs")
	}
	result, err := p.search(ctx)
	if err != nil || result != nil && !result.Marginal {
		return result, err
	}
	if err := checkStabilizable(ctx, p.e, p.a, p.b, p.discrete); err != nil {
		return nil, err
	}
	for _, weight := range []float64{0x1p-20, 0x1p-40} {
		if result == nil && err == nil {
			result, err = p.fromLighter(ctx, weight)
		}
	}
	if result == nil && err == nil {
		return nil, fault.Input("the Riccati equation has no stabilizing solution that float64 can resolve: " +
			"Q is too negative, or the plant is too nearly unstabilizable")
	}
	return result, err
}

// search makes attempts in several scalings of the state. It returns nil if all fail.
func (p *riccati) search(ctx context.Context) (result *Regulator, err error) {
	// Balancing expects P near √(Q/G). With a small Q and an unstable A it is near A/G,
	// and a failed attempt still shows roughly how large it is.
	for _, scale := range []func() []float64{p.balancedScale, p.inputScale, p.roughScale, p.roughScale} {
		if result == nil && err == nil {
			p.changeState(scale())
			result, err = p.attempt(ctx)
		}
	}
	return result, err
}

// fromLighter starts Newton's method from the solution for weight·Q. A very high
// gain drowns A in the Hamiltonian, but the gain for any Q stabilizes.
func (p *riccati) fromLighter(ctx context.Context, weight float64) (*Regulator, error) {
	light := *p
	light.a, light.b, light.q, light.scale = dense.Clone(p.a), dense.Clone(p.b), scaledCopy(weight, p.q), slices.Clone(p.scale)
	light.changeState(reciprocals(p.scale))
	start, err := light.search(ctx)
	if start == nil {
		return nil, err
	}
	x := mat.DenseCopyOf(start.P).RawMatrix()
	rescale(x, light.scale, light.scale)
	change := reciprocals(p.scale)
	kernel.Mul(change, light.scale, change)
	p.changeState(change)
	p.drift = 0
	result, err := p.accept(ctx, x)
	if result == nil || result.Marginal || p.drift > 1e-5 {
		return nil, err
	}
	return result, nil
}

// changeState substitutes diag(d)·x for x.
func (p *riccati) changeState(d []float64) {
	inverse := reciprocals(d)
	rescale(p.a, inverse, d)
	rescale(p.b, inverse, nil)
	rescale(p.q, d, d)
	kernel.Mul(p.scale, d, p.scale)
}

// hamiltonian is [A −G; −Q −Aᵀ], where G = BBᵀ.
func (p *riccati) hamiltonian(g blas64.General) blas64.General {
	n := p.a.Rows
	h := dense.New(2*n, 2*n)
	for i := range n {
		top, bottom := dense.Row(h, i), dense.Row(h, n+i)
		for j := range n {
			top[j], top[n+j] = p.a.Data[i*n+j], -g.Data[i*n+j]
			bottom[j], bottom[n+j] = -p.q.Data[i*n+j], -p.a.Data[j*n+i]
		}
	}
	return h
}

// balancedScale balances the Hamiltonian, and returns the nearest scaling diag(d, 1/d), which keeps its structure.
func (p *riccati) balancedScale() []float64 {
	n, h := p.a.Rows, p.hamiltonian(dense.Product(p.e, plain, transposed, p.b, p.b))
	for i := range 2 * n {
		h.Data[i*h.Stride+i] = 0
	}
	d := schur.Balance(h)
	for i := range n {
		d[i] = math.Ldexp(1, (math.Ilogb(d[i])-math.Ilogb(d[n+i]))/2)
	}
	return d[:n]
}

// inputScale is the uniform scaling that makes G as large as A.
func (p *riccati) inputScale() []float64 {
	d, size := make([]float64, p.a.Rows), dense.MaxAbs(p.b.Data)/math.Sqrt(dense.MaxAbs(p.a.Data))
	for i := range d {
		if d[i] = 1; size > 0 && valid.Finite(size) {
			d[i] = math.Ldexp(1, math.Ilogb(size))
		}
	}
	return d
}

// roughScale is the scaling that makes the diagonal of the last attempt's P near 1.
func (p *riccati) roughScale() []float64 {
	d := slices.Repeat([]float64{1}, p.a.Rows)
	for i := range p.rough.Rows {
		if size := dense.Row(p.rough, i)[i]; size != 0 {
			d[i] = math.Ldexp(1, max(-50, min(50, -math.Ilogb(size)/2)))
		}
	}
	return d
}

// cayley returns (M + L)⁻¹(M − L) for the pencil M − zL = [A 0; −Q I] − z[I G; 0 Aᵀ].
// It has the pencil's invariant subspaces, with the unit disc mapped to the left
// half-plane, and needs no inverse of A. Since −A has the same P as A, the sign
// is flipped if an eigenvalue near −1 would spoil the inverse.
func (p *riccati) cayley(g blas64.General) (best blas64.General, ok bool) {
	n, least := p.a.Rows, math.Inf(1)
	for _, sign := range []float64{1, -1} {
		sum, difference := dense.New(2*n, 2*n), dense.New(2*n, 2*n)
		set := func(i, j int, m, l float64) { sum.Data[2*n*i+j], difference.Data[2*n*i+j] = m+l, m-l }
		for i := range n {
			for j := range n {
				var unit float64
				if i == j {
					unit = 1
				}
				set(i, j, sign*p.a.Data[i*n+j], unit)
				set(i, n+j, 0, g.Data[i*n+j])
				set(n+i, j, -p.q.Data[i*n+j], 0)
				set(n+i, n+j, unit, sign*p.a.Data[j*n+i])
			}
		}
		if schur.Solve(p.e, sum, difference) && dense.MaxAbs(difference.Data) < least {
			best, least, ok = difference, dense.MaxAbs(difference.Data), true
		}
		if least < 1e4 {
			break
		}
	}
	return best, ok
}

// attempt finds P by Laub's method: the stable subspace is spanned by [I; P].
// It returns nil if that gives no stabilizing solution.
func (p *riccati) attempt(ctx context.Context) (*Regulator, error) {
	n, g := p.a.Rows, dense.Product(p.e, plain, transposed, p.b, p.b)
	var h blas64.General
	var ok bool
	p.rough = blas64.General{}
	if !p.discrete {
		h = p.hamiltonian(g)
	} else if h, ok = p.cayley(g); !ok {
		return nil, nil
	}
	form, err := schur.Decompose(ctx, p.e, h)
	if err != nil {
		return nil, err
	}
	basis, ok := form.Leftmost(n)
	if !ok {
		return nil, nil
	}
	x := dense.Clone(kernel.View(basis, 0, n, n, n))
	if !schur.Solve(p.e, dense.Clone(kernel.View(basis, 0, 0, n, n)), x) {
		return nil, nil
	}
	dense.Symmetrize(x)
	p.rough = dense.Clone(x)
	return p.accept(ctx, x)
}

// candidate is an approximate solution.
type candidate struct {
	x, gain  blas64.General
	defect   blas64.General // The equation's left side.
	residual float64
}

// evaluate gives an infinite residual to an x that has no finite gain. It writes
// the equation for the closed loop F = A − BK, whose terms cancel less:
// FᵀX + XF + Q + KᵀK, or FᵀXF − X + Q + KᵀK.
func (p *riccati) evaluate(x blas64.General) candidate {
	e := p.e
	c := candidate{x: x, gain: dense.Product(e, transposed, plain, p.b, x), residual: math.Inf(1)}
	if p.discrete {
		weight := dense.Identity(p.b.Cols)
		e.Gemm(plain, plain, 1, c.gain, p.b, 1, weight)
		if c.gain = dense.Product(e, plain, plain, c.gain, p.a); !schur.Solve(e, weight, c.gain) {
			return c
		}
	}
	loop := p.closedLoop(c)
	c.defect = dense.Product(e, plain, plain, loop, x)
	size := dense.MaxAbs(p.q.Data)
	if p.discrete {
		c.defect = dense.Product(e, plain, transposed, c.defect, loop)
		kernel.Axpy(-1, x.Data, c.defect.Data)
		size += dense.MaxAbs(x.Data)
	} else {
		kernel.Scale(2, c.defect.Data, c.defect.Data) // Symmetrizing turns 2FᵀX into FᵀX + XF.
		size += dense.MaxAbs(c.defect.Data)
	}
	kernel.Axpy(1, p.q.Data, c.defect.Data)
	e.Gemm(transposed, plain, 1, c.gain, c.gain, 1, c.defect)
	dense.Symmetrize(c.defect)
	if residual := dense.MaxAbs(c.defect.Data) / max(size, math.SmallestNonzeroFloat64); valid.Finite(residual) && valid.Finite(size) {
		c.residual = residual
	}
	return c
}

// closedLoop is (A − BK)ᵀ.
func (p *riccati) closedLoop(c candidate) blas64.General {
	loop := dense.Transposed(p.e, p.a)
	p.e.Gemm(transposed, transposed, -1, c.gain, p.b, 1, loop)
	return loop
}

// acceptedResidual is the largest residual of a solution.
const acceptedResidual = 1e-7

// refine takes Newton steps while they help, and returns the closed loop's poles.
func (p *riccati) refine(ctx context.Context, c candidate) (candidate, []complex128, error) {
	const maxSteps = 50
	n := c.x.Rows
	rounding, least := 16*schur.Eps*float64(n), math.Inf(1)
	for i := range n {
		least = min(least, math.Abs(c.x.Data[i*n+i]))
	}
	// A small residual says little about entries far below the largest.
	if c.residual <= 1e-12 && least >= 1e-3*dense.MaxAbs(c.x.Data) {
		poles, err := schur.Eigenvalues(ctx, p.e, p.closedLoop(c))
		return c, poles, err
	}
	for step := 0; ; step++ {
		op, err := newLyapunovOperator(ctx, p.e, p.closedLoop(c), p.discrete)
		if err != nil {
			return c, nil, err
		}
		next, singular := op.solve(p.e, c.defect)
		if singular != nil || step == maxSteps {
			return c, op.poles, nil //nolint:nilerr // A pole on the boundary leaves no Newton step.
		}
		p.drift = dense.MaxAbs(next.Data) / max(dense.MaxAbs(c.x.Data), math.SmallestNonzeroFloat64)
		settled := p.drift <= 1e-11
		kernel.Axpy(1, c.x.Data, next.Data)
		better := p.evaluate(next)
		// From a stabilizing gain Newton's method converges, though the residual may rise at first.
		far := c.residual > acceptedResidual && valid.Finite(better.residual) && worstExcess(op.poles, p.discrete) < 0
		if better.residual > c.residual/2 && !far && (!settled || better.residual > rounding) {
			return c, op.poles, nil
		}
		if c = better; settled {
			return c, op.poles, nil // So small a step leaves the poles where they were.
		}
	}
}

// accept refines x and returns it in the caller's units, or nil if it fails the checks.
func (p *riccati) accept(ctx context.Context, x blas64.General) (*Regulator, error) {
	c := p.evaluate(x)
	if math.IsInf(c.residual, 0) {
		return nil, nil
	}
	c, poles, err := p.refine(ctx, c)
	if err != nil {
		return nil, err
	}
	slack := 1e-7 // A double eigenvalue on the boundary moves by √eps.
	if !p.discrete {
		slack *= largestModulus(poles) + dense.MaxAbs(p.a.Data)
	}
	worst := worstExcess(poles, p.discrete)
	if c.residual > acceptedResidual || worst > slack {
		return nil, nil
	}
	inverse := reciprocals(p.scale)
	rescale(c.x, inverse, inverse)
	rescale(c.gain, nil, inverse)
	p.e.Trsm(blas.Left, blas.Lower, transposed, 1, p.root, c.gain)
	if !valid.Finite(dense.MaxAbs(c.x.Data) + dense.MaxAbs(c.gain.Data)) {
		return nil, errors.New("the solution of the Riccati equation overflows")
	}
	return &Regulator{P: asSymmetric(c.x), K: asDense(c.gain), Poles: sortRoots(poles), Residual: c.residual, Marginal: worst >= -slack}, nil
}
