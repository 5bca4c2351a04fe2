package control

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/schur"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// Riccati returns the stabilizing solution of AᵀP + PA − PBR⁻¹BᵀP + Q = 0, and
// K = R⁻¹BᵀP. Q is any symmetric matrix, and R is positive definite.
func Riccati(ctx context.Context, a, b, q, r mat.Matrix) (*Regulator, error) {
	return riccati{}.run(ctx, a, b, q, r)
}

// DiscreteRiccati returns the stabilizing solution of
// AᵀPA − P − AᵀPB(R + BᵀPB)⁻¹BᵀPA + Q = 0, and K = (R + BᵀPB)⁻¹BᵀPA.
// Q is any symmetric matrix and R is positive semidefinite. A may be singular.
func DiscreteRiccati(ctx context.Context, a, b, q, r mat.Matrix) (*Regulator, error) {
	return riccati{discrete: true}.run(ctx, a, b, q, r)
}

// LQR returns the stabilizing feedback u = −Kx that minimises ∫ xᵀQx + uᵀRu dt
// for dx/dt = Ax + Bu. Q is positive semidefinite up to the rounding of its
// digits, and R is positive definite.
func LQR(ctx context.Context, a, b, q, r mat.Matrix) (*Regulator, error) {
	return riccati{isCost: true}.run(ctx, a, b, q, r)
}

// DiscreteLQR is [LQR] for x⁺ = Ax + Bu and the cost Σ xᵀQx + uᵀRu. R may be
// singular, provided that R + BᵀPB is not.
func DiscreteLQR(ctx context.Context, a, b, q, r mat.Matrix) (*Regulator, error) {
	return riccati{discrete: true, isCost: true}.run(ctx, a, b, q, r)
}

// riccati is the caller's equation, with the state rescaled by powers of two. So
// nothing in it is rounded, and residuals are those of the equation that was given.
type riccati struct {
	discrete bool
	// isCost asks that Q be semidefinite, and that the gain truly stabilize.
	isCost     bool
	e          *kernel.Engine
	a, b, q, r blas64.General
	// g is BR⁻¹Bᵀ, or empty if R is singular.
	g dd.Matrix
	// scale holds the units: the caller's state is diag(scale) times this one.
	scale []float64
}

func (p riccati) run(ctx context.Context, a, b, q, r mat.Matrix) (*Regulator, error) {
	if err := p.read(a, b, q, r); err != nil {
		return nil, err
	}
	p.e = engineFor(p.a.Rows)
	defer p.e.Close()
	least, nearest, err := p.checkWeights()
	if err != nil {
		return nil, err
	}
	if p.setG(); !valid.Finite(p.g.Size()) {
		return nil, fault.Input("BR⁻¹Bᵀ overflows; rescale the inputs")
	}
	p.balance()
	regulator, err := p.solve(ctx)
	moved := err != nil && least < 0
	if moved {
		p.q = nearest
		rescale(p.q, p.scale, p.scale)
		regulator, err = p.solve(ctx)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	regulator.QEigenvalue, regulator.QMoved = least, moved
	return regulator, nil
}

func (p *riccati) read(a, b, q, r mat.Matrix) (err error) {
	if p.a, err = readSquare("A", a); err != nil {
		return err
	}
	if p.b, err = readMatrix("B", b, p.a.Rows, anySize); err != nil {
		return err
	}
	if p.q, err = readSymmetric("Q", q, p.a.Rows); err != nil {
		return err
	}
	if p.r, err = readSymmetric("R", r, p.b.Cols); err != nil {
		return err
	}
	const matrices = 60 // About thirty are held at once, in double-double.
	return memory.Budget(0).Afford(matrices*math.Pow(float64(max(p.b.Rows, p.b.Cols)), 2), "the Riccati equation")
}

// precision is that in which starts and steps are found.
type precision int

const (
	inFloat64 precision = iota
	inDoubleDouble
)

// precise is the arithmetic of every residual.
func (p *riccati) precise() dd.Arithmetic { return dd.Arithmetic{Engine: p.e} }

func (p *riccati) setG() {
	b := dd.MatrixOf(p.b)
	if solved, ok := p.precise().Solve(dd.MatrixOf(p.r), b.T()); ok {
		p.g = p.precise().Mul(b, solved)
	}
}

// balance chooses the units. It balances the Hamiltonian [A G; Q Aᵀ], and takes the
// nearest scaling diag(d, 1/d), which keeps that structure.
func (p *riccati) balance() {
	n, g := p.a.Rows, p.g.Round()
	if g.Rows == 0 {
		g = dense.Product(p.e, plain, transposed, p.b, p.b)
	}
	h := blocks(p.a, g, p.q, dense.Transposed(p.e, p.a))
	for i := range 2 * n {
		dense.Row(h, i)[i] = 0
	}
	d := schur.Balance(h)
	for i := range n {
		d[i] = math.Ldexp(1, (math.Ilogb(d[i])-math.Ilogb(d[n+i]))/2)
	}
	p.scale = d[:n]
	inverse := reciprocals(p.scale)
	rescale(p.a, inverse, p.scale)
	rescale(p.b, inverse, nil)
	rescale(p.q, p.scale, p.scale)
	for i, x := range p.g.Data {
		p.g.Data[i] = x.Scale(inverse[i/n]).Scale(inverse[i%n])
	}
}

// speed is a rough size of the closed loop's fastest pole.
func (p *riccati) speed() float64 {
	if p.discrete {
		return 1
	}
	return cmp.Or(dense.MaxAbs(p.a.Data)+math.Sqrt(dense.MaxAbs(p.g.Round().Data))*math.Sqrt(dense.MaxAbs(p.q.Data)), 1)
}

// solve tries float64, and then double-double throughout.
func (p *riccati) solve(ctx context.Context) (*Regulator, error) {
	// From this order up double-double takes seconds, so a plant without a solution is refused first.
	const large = 64
	best := p.search(ctx, inFloat64, p.idle(ctx))
	if !best.settled && p.a.Rows >= large {
		if err := p.checkModes(ctx); err != nil {
			return nil, err
		}
	}
	if best = p.search(ctx, inDoubleDouble, best); !(best.change <= usable) {
		return nil, cmp.Or(p.checkModes(ctx), p.unsolved())
	}
	regulator, err := p.regulator(ctx, best)
	if err != nil || best.settled && !regulator.Marginal {
		return regulator, err
	}
	if p.isCost && !best.settled && worstExcess(regulator.Poles, p.discrete) >= 0 {
		err = fault.Input("no optimal gain stabilizes the plant: a mode on the boundary of stability has too little weight in Q, or too little input")
	}
	return regulator, cmp.Or(p.checkModes(ctx), err)
}

func (p *riccati) unsolved() error {
	cause := "the plant is too nearly unstabilizable"
	if !p.isCost {
		cause = "Q is too negative, or " + cause
	}
	if p.discrete {
		cause = "R + BᵀPB is singular, or " + cause
	}
	return fault.Input("the Riccati equation has no stabilizing solution that 32 digits can resolve: %s", cause)
}

// idle returns P = 0 if that is the solution: nothing costs, and no mode grows.
// An iteration would near it without ever being right relative to it.
func (p *riccati) idle(ctx context.Context) candidate {
	if dense.MaxAbs(p.q.Data) != 0 {
		return noCandidate()
	}
	poles, err := schur.Eigenvalues(ctx, p.e, dense.Clone(p.a))
	c, ok := p.evaluate(dd.MatrixOf(p.q))
	if err != nil || !ok || worstExcess(poles, p.discrete) > modeSlack(p.a) {
		return noCandidate()
	}
	c.change, c.settled = 0, true
	return c
}

// search improves on best from two starts, until a solution has settled.
func (p *riccati) search(ctx context.Context, prec precision, best candidate) candidate {
	for _, start := range []func(context.Context, precision) (candidate, bool){p.direct, p.anyStabilizing} {
		if best.settled {
			break
		}
		if c, ok := start(ctx, prec); ok {
			if c = p.refine(ctx, prec, c); c.settled || c.change < best.change {
				best = c
			}
		}
	}
	return best
}

// direct solves the equation by doubling. That fails if R is singular, if Q misses
// a mode that is not stable, or if the gain is so high that it drowns A.
func (p *riccati) direct(ctx context.Context, prec precision) (candidate, bool) {
	if p.g.Rows == 0 {
		return candidate{}, false
	}
	x, ok := p.double(ctx, prec, dd.Riccati{A: dd.MatrixOf(p.a), G: p.g, H: dd.MatrixOf(p.q)})
	if !ok {
		return candidate{}, false
	}
	return p.evaluate(x)
}

// anyStabilizing starts from the gain for harmless weights. Newton's method
// converges from any gain that stabilizes, though slowly at first.
func (p *riccati) anyStabilizing(ctx context.Context, prec precision) (candidate, bool) {
	easy, inputs := *p, dense.Transposed(p.e, p.b)
	size := cmp.Or(dense.MaxAbs(p.a.Data), p.speed())
	if p.discrete {
		size = 1
	}
	easy.q, easy.r = scaledCopy(size, dense.Identity(p.a.Rows)), dense.New(inputs.Rows, inputs.Rows)
	for i := range inputs.Rows { // A, Q and G are then of one size.
		norm := cmp.Or(floats.Norm(dense.Row(inputs, i), 2), 1)
		dense.Row(easy.r, i)[i] = norm * norm / size
	}
	easy.setG()
	c, ok := easy.direct(ctx, prec)
	if ok { // At a fixed gain, the weights enter the equation as Q + KᵀRK.
		ar, extra := p.precise(), dd.MatrixOf(p.r).Add(-1, dd.MatrixOf(easy.r))
		c.defect.Add(-1, dd.MatrixOf(easy.q)).Add(1, dd.MatrixOf(p.q)).Add(1, ar.Mul(c.gain.T(), ar.Mul(extra, c.gain)))
	}
	return c, ok
}

// double solves a Riccati or Lyapunov equation in the plant's kind of time.
//
// k turns resolve a pole 2^(5 − k) from the boundary. Float64 is trusted with half
// its digits of that distance, and double-double with all.
func (p *riccati) double(ctx context.Context, prec precision, e dd.Riccati) (dd.Matrix, bool) {
	gamma := math.Sqrt(math.Pi) * p.speed() // The factor keeps γ off the poles of a plant in round numbers.
	if prec == inFloat64 {
		// The turns are fewest with γ midway between the fastest pole and the slowest, which is often of A's size.
		gamma *= max(math.Sqrt(dense.MaxAbs(p.a.Data)/p.speed()), 1.0/16)
		r := dense.Riccati{A: e.A.Round(), G: e.G.Round(), H: e.H.Round()}
		ok := (p.discrete || r.Cayley(p.e, gamma)) && r.Double(ctx, p.e, 32)
		return dd.MatrixOf(r.H), ok
	}
	if !p.discrete {
		var ok bool
		if e, ok = p.precise().Cayley(e, gamma); !ok {
			return dd.Matrix{}, false
		}
	}
	return p.precise().Double(ctx, e, 105)
}

// regulator returns the solution in the caller's units.
func (p *riccati) regulator(ctx context.Context, c candidate) (*Regulator, error) {
	if largest(c.loop) > 10*(p.speed()+dense.MaxAbs(p.a.Data)) { // Entries so far above the poles would drown them in float64.
		c.loop, _, _ = p.whitened(c)
	}
	poles, err := schur.Eigenvalues(ctx, p.e, c.loop.Round())
	if err != nil {
		return nil, err
	}
	slack := 1e-7 // A double eigenvalue on the boundary moves by √eps.
	if !p.discrete {
		slack *= cmplxs.Norm(poles, math.Inf(1)) + dense.MaxAbs(p.a.Data)
	}
	worst := worstExcess(poles, p.discrete)
	if worst > slack {
		return nil, cmp.Or(p.checkModes(ctx), p.unsolved())
	}
	x, gain := p.inCallersUnits(c.x), c.gain.Round()
	rescale(gain, nil, reciprocals(p.scale))
	if !valid.Finite(dense.MaxAbs(x.Data) + dense.MaxAbs(gain.Data)) {
		return nil, errors.New("the solution of the Riccati equation overflows")
	}
	return &Regulator{
		P: asSymmetric(x), K: asDense(gain), Poles: sortRoots(poles),
		Error: max(caution*c.change, schur.Eps), Residual: c.residual, Marginal: worst >= -slack,
	}, nil
}

func (p *riccati) inCallersUnits(form dd.Matrix) blas64.General {
	x, inverse := form.Round(), reciprocals(p.scale)
	rescale(x, inverse, inverse)
	return x
}
