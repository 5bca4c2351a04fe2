package certificate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/optcert/optcert/pkg/certificate/internal/rounded"
)

// MaxModesOrder is the largest order of the inequality in a proof by [Modes]: the rank
// times two more than the states, or four more with δ₂ > 0.
const MaxModesOrder = 8192

// Modes is a proof about data, in the basis of its singular vectors. It is checked in
// float64 with bounds on every rounding error. docs/internals/certificates-data.md has the inequality.
type Modes struct {
	// Bases holds an invertible k×k matrix Tᵢ for each mode, by rows. With ξᵢ the optimizer's
	// state along the mode and σᵢ its scale, P is a form in the variables σᵢTᵢξᵢ.
	Bases [][]float64 `json:"bases"`
	// P is a lower triangle, in which state s of mode i has index i·k + s.
	P [][]float64 `json:"P"`
	// M and N belong to the two factors of the Jacobian. N is left out if δ₂ is 0.
	M Factor `json:"M"`
	N Factor `json:"N,omitzero"`
}

// Factor is the part of a proof that deals with one perturbation, M or N. That acts
// twice in a gradient: forward on the way to the residuals, and backward from them.
type Factor struct {
	// Forward and Backward multiply the bounds on the two actions, and are at least 0.
	Forward  float64 `json:"forward"`
	Backward float64 `json:"backward"`
	// Tie multiplies the equality that says that one matrix does both.
	Tie float64 `json:"tie"`
	// Peak bounds the matrix that the perturbation acts on in the noise: χ for M, and ω for N.
	Peak float64 `json:"peak"`
	// Young is the positive weight in |x + y|² ≤ (1 + Young)|x|² + (1 + 1/Young)|y|².
	Young float64 `json:"young"`
}

// width is the number of variables of one mode: its states, and then m₁, m₂, n₁ and n₂.
func (p *Problem) width() int {
	if p.Delta2 > 0 {
		return len(p.Optimizer.B) + 4
	}
	return len(p.Optimizer.B) + 2
}

func (c *Certificate) validateModes() error {
	p := &c.Problem
	if len(p.Subspace) == 0 || p.JacobianSet != (p.Delta1 > 0 || p.Delta2 > 0) {
		return reject("scales need a subspace, and jacobian_set if and only if a delta is positive")
	}
	if err := list("scales", p.Scales, p.kept()); err != nil {
		return err
	}
	least := math.Inf(1)
	for i, scale := range p.Scales {
		if least = min(least, scale); !(0x1p-300 <= scale && scale <= min(2*least, 0x1p300)) {
			return reject("scale %d is %v; it must be from 2^-300 to 2^300, and at most twice any earlier one", i+1, scale)
		}
	}
	if order := p.kept() * p.width(); order > MaxModesOrder || p.Outputs > MaxModesOrder {
		return tooLarge("its inequality has order %d and a sample %v outputs, and the limit of each is %d", order, p.Outputs, MaxModesOrder)
	}
	err := c.Proof.validateModes("proof", p)
	if c.Risk != nil {
		return cmp.Or(err, c.Risk.Proof.validateModes("risk.proof", p))
	}
	return err
}

func (proof *Proof) validateModes(name string, p *Problem) error {
	m, k := proof.Modes, len(p.Optimizer.B)
	if m == nil || len(m.P) != k*p.kept() {
		return reject("%s must have modes, with a P of %d rows", name, k*p.kept())
	}
	err := cmp.Or(takesOnly("with scales, "+name, proof, "modes"), table("bases", m.Bases, p.kept(), k*k), m.M.validate())
	for i, row := range m.P {
		err = cmp.Or(err, list("a row of P", row, i+1))
	}
	if p.Delta2 > 0 {
		return cmp.Or(err, m.N.validate())
	}
	return cmp.Or(err, takesOnly("with delta2 of 0, "+name, m, "bases P M"))
}

func (f Factor) validate() error {
	if !(f.Young > 0) {
		return reject("young is %v; it must be positive", f.Young)
	}
	return cmp.Or(nonNegative("forward", f.Forward), nonNegative("backward", f.Backward), nonNegative("peak", f.Peak), list("tie and young", []float64{f.Tie, f.Young}, 2))
}

// checkModes decides the claims of a certificate with scales.
func (k Checker) checkModes(ctx context.Context, c *Certificate) error {
	p := &c.Problem
	if rank, order := float64(p.kept()), float64(p.kept()*p.width()); k.Afford != nil {
		// Ũ, the subspace, the inequality, and the matrices of the noise.
		if err := k.Afford(rank*float64(len(p.Data)+len(p.Subspace))+order*order+4*rank*rank, "the check"); err != nil {
			return fmt.Errorf("%w: %w", ErrTooLarge, err)
		}
	}
	data, err := p.whiten(ctx)
	if err != nil {
		return err
	}
	// (I + M)UΣ = U₀(I + M′)Σ, where M′ also holds what G differs from I by.
	mu := rounded.Of(p.Delta1/2 + (1+p.Delta1)*data.skew)
	rate := modesInequality{Modes: c.Proof.Modes, problem: p, data: data, mu: mu, gap: c.Gap}
	if _, err := rate.decide(ctx, fmt.Sprint("gap ", c.Gap)); err != nil || c.Risk == nil {
		return err
	}
	risk := modesInequality{Modes: c.Risk.Proof.Modes, problem: p, data: data, mu: mu, loss: (1 + 2*data.skew) / 2}
	tau, err := risk.decide(ctx, "the risk")
	spare := rounded.Of(c.Risk.Bound).Mul(rounded.Of(p.Batch)).Sub(rounded.Of(c.Risk.LabelNoise).Mul(tau))
	if err == nil && !(spare.Value > spare.Error()) {
		return reject("the risk bound %v is below what its proof gives", c.Risk.Bound)
	}
	return err
}

// modesInequality is an [inequality] for the Jacobians U₀(I + M)Σ(I + N)ᵀ with ‖M‖ ≤ mu,
// in whitened signals. H is Σ² there, so only P and the noise couple the modes.
type modesInequality struct {
	*Modes
	problem *Problem
	data    *whitened
	mu      rounded.Number
	// loss is the weight on |Σθ|², which is positive for the risk.
	gap, loss float64
}

// A signal is a linear function of one mode's variables.
type signal []rounded.Number

// mode is one mode's part of the inequality.
type mode struct {
	h rounded.Number
	// input is how the whitened gradient enters the states.
	input []rounded.Number
	// change holds, for each variable, what it adds to the states in one step.
	change [][]rounded.Number
	// residual and gradient are r and u.
	residual, gradient signal
	// bounds is a quadratic form whose sum over the modes is at least the loss term.
	bounds func(a, b int) rounded.Number
}

// newMode follows a = σθ through the factors of the gradient σu:
//
//	y = a + n₁   n₁ = ΣNᵀθ     Σ n₁²/h ≤ δ₂²·Σ a²/h
//	r = y + m₁   m₁ = My       Σ m₁² ≤ μ²·Σ y²
//	s = r + m₂   m₂ = Mᵀr      Σ m₂² ≤ μ²·Σ r²,         Σ y·m₂ = Σ m₁·r
//	u = s + n₂   n₂ = Σ⁻¹NΣs   Σ h·n₂² ≤ δ₂²·Σ h·s²,   Σ a·n₂ = Σ n₁·s
func (q *modesInequality) newMode(i int) (m mode, ok bool) {
	p := q.problem
	k, width, scale := len(p.Optimizer.B), p.width(), ratOf(p.Scales[i])
	h := new(big.Rat).Mul(scale, scale)
	shift, input, output, ok := closedLoop(p, h, q.Bases[i])
	if !ok {
		return m, false
	}
	variable := func(j int) signal {
		s := make(signal, width)
		if k+j < width {
			s[k+j] = rounded.Of(1)
		}
		return s
	}
	sum := func(x, y signal) (s signal) {
		for j := range x {
			s = append(s, x[j].Add(y[j]))
		}
		return s
	}
	a, m1, m2, n1, n2 := append(output, make(signal, width-k)...), variable(0), variable(1), variable(2), variable(3)
	y := sum(a, n1)
	r := sum(y, m1)
	s := sum(r, m2)
	m = mode{h: rounded.OfRat(h), input: input, change: shift, residual: r, gradient: sum(s, n2)}
	for range width - k { // Each perturbation adds to u once.
		m.change = append(m.change, input)
	}
	delta, inverse := rounded.Of(p.Delta2), rounded.OfRat(new(big.Rat).Inv(h))
	m.bounds = func(v, w int) rounded.Number {
		dot := func(x, y signal) rounded.Number { return x[v].Mul(y[w]).Add(y[v].Mul(x[w])).Mul(rounded.Of(0.5)) }
		within := func(size rounded.Number, of, image signal) rounded.Number {
			return size.Mul(size).Mul(dot(of, of)).Sub(dot(image, image))
		}
		weights := signal{rounded.Of(q.loss), rounded.Of(q.M.Forward), rounded.Of(q.M.Backward), rounded.Of(q.M.Tie),
			rounded.Of(q.N.Forward).Mul(inverse), rounded.Of(q.N.Backward).Mul(m.h), rounded.Of(q.N.Tie)}
		return rounded.Dot(weights, signal{dot(a, a), within(q.mu, y, m1), within(q.mu, r, m2), dot(y, m2).Sub(dot(m1, r)),
			within(delta, a, n1), within(delta, s, n2), dot(a, n2).Sub(dot(n1, s))})
	}
	return m, true
}

// decide tests the inequality. Label noise of variance v adds at most (v/b)·tau to E V at each step.
func (q *modesInequality) decide(ctx context.Context, claim string) (tau rounded.Number, err error) {
	p, k := q.problem, len(q.problem.Optimizer.B)
	modes := make([]mode, len(p.Scales))
	for i := range modes {
		var ok bool
		if modes[i], ok = q.newMode(i); !ok || ctx.Err() != nil {
			return tau, cmp.Or(ctx.Err(), reject("in the proof of %s, basis %d is singular", claim, i+1))
		}
	}
	if !definite(k*len(modes), func(a, b int) rounded.Number { return rounded.Of(q.P[a][b]) }) {
		return tau, reject("in the proof of %s, P is not shown to be positive definite", claim)
	}
	// gain is W = B̄ᵀPB̄, between two factors Σ.
	gain := func(i, l int) rounded.Number { return rounded.Dot(modes[i].input, q.times(i, l, modes[l].input)) }
	// seen is at least (I + N)ᵀW(I + N), and felt at least (I + M)·seen·(I + M)ᵀ.
	seen, peaksHold := gain, true
	if p.Delta2 > 0 && (p.Batch < p.Samples || q.loss > 0) {
		seen, peaksHold = q.N.dominate(len(modes), gain, rounded.Of(p.Delta2), func(i int) rounded.Number { return modes[i].h })
	}
	noise := func(_, _ int) rounded.Number { return rounded.Of(0) }
	if p.Batch < p.Samples && peaksHold {
		var felt func(i, l int) rounded.Number
		felt, peaksHold = q.M.dominate(len(modes), seen, q.mu, func(int) rounded.Number { return rounded.Of(1) })
		z, spare := q.data.fourthMoment(ctx, felt)
		factor := q.variance().Mul(rounded.Of(p.Samples))
		noise = func(i, l int) rounded.Number {
			if i == l {
				return factor.Mul(rounded.Of(z[i*len(modes)+l]).Add(rounded.Of(spare)))
			}
			return factor.Mul(rounded.Of(z[i*len(modes)+l]))
		}
	}
	if !peaksHold {
		return tau, reject("in the proof of %s, a peak is not shown to bound its matrix", claim)
	}
	if holds := q.holds(ctx, modes, gain, noise); !holds || ctx.Err() != nil {
		return tau, cmp.Or(ctx.Err(), reject("the inequality for %s fails, or holds by less than its rounding error", claim))
	}
	for i := range modes {
		tau = tau.Add(seen(i, i))
	}
	stretch := rounded.Of(1).Add(q.mu)
	return tau.Mul(stretch).Mul(stretch), nil
}

// dominate returns (1 + Young)·w + (1 + 1/Young)·size²·Peak·diag(metric), and whether
// Peak·diag(metric) ≻ w. If so, no perturbation of that size raises w above the result.
func (f Factor) dominate(n int, w func(i, l int) rounded.Number, size rounded.Number, metric func(i int) rounded.Number) (func(i, l int) rounded.Number, bool) {
	peak := func(i, l int) (v rounded.Number) {
		if i == l {
			v = rounded.Of(f.Peak).Mul(metric(i))
		}
		return v
	}
	first := rounded.Of(1).Add(rounded.Of(f.Young))
	second := first.Mul(rounded.OfRat(new(big.Rat).Inv(ratOf(f.Young)))).Mul(size).Mul(size)
	return func(i, l int) rounded.Number { return first.Mul(w(i, l)).Add(second.Mul(peak(i, l))) },
		definite(n, func(i, l int) rounded.Number { return peak(i, l).Sub(w(i, l)) })
}

// holds tests that ρ²V − V⁺ − rᵀ·noise·r − bounds is positive definite. With fixed-size
// batches the noise is less by c·uᵀWu. V⁺ is expanded about V, which cancels exactly.
func (q *modesInequality) holds(ctx context.Context, modes []mode, gain, noise func(i, l int) rounded.Number) bool {
	k, width := len(q.problem.Optimizer.B), q.problem.width()
	decay, centring := rounded.Of(q.gap).Mul(rounded.Of(2).Sub(rounded.Of(q.gap))), rounded.Of(0)
	if q.problem.FixedSize {
		centring = q.variance()
	}
	s := rounded.NewSymmetric(len(modes) * width)
	left, right := make([][]rounded.Number, width), make([][]rounded.Number, width)
	for i, mi := range modes {
		for l := 0; l <= i && ctx.Err() == nil; l++ {
			ml, z, w := modes[l], noise(i, l), centring.Mul(gain(i, l))
			for a := range k + 1 {
				left[a], right[a] = q.times(l, i, mi.change[a]), q.times(i, l, ml.change[a])
			}
			for a := range width {
				for b := range width {
					rise := rounded.Dot(mi.change[a], right[min(b, k)])
					if a < k {
						rise = rise.Add(right[min(b, k)][a])
					}
					if b < k {
						rise = rise.Add(left[min(a, k)][b])
					}
					if a < k && b < k {
						rise = rise.Add(decay.Mul(q.entry(i*k+a, l*k+b)))
					}
					if i == l {
						rise = rise.Add(mi.bounds(a, b))
					}
					rise = rise.Add(z.Mul(mi.residual[a]).Mul(ml.residual[b]))
					s.Set(i*width+a, l*width+b, w.Mul(mi.gradient[a]).Mul(ml.gradient[b]).Sub(rise))
				}
			}
		}
	}
	return ctx.Err() == nil && s.Definite()
}

func (m *Modes) entry(a, b int) rounded.Number { return rounded.Of(m.P[max(a, b)][min(a, b)]) }

// times is the block (i, l) of P, times x.
func (m *Modes) times(i, l int, x []rounded.Number) []rounded.Number {
	out := make([]rounded.Number, len(x))
	for a := range out {
		for b, v := range x {
			out[a] = out[a].Add(m.entry(i*len(x)+a, l*len(x)+b).Mul(v))
		}
	}
	return out
}

// variance is [Problem.batchVariance], rounded.
func (q *modesInequality) variance() rounded.Number {
	top, b, n := q.problem.batchVariance()
	c := new(big.Rat).Mul(ratOf(b), ratOf(n))
	return rounded.OfRat(c.Quo(ratOf(top), c))
}

// definite tests the symmetric matrix with the given lower triangle.
func definite(order int, entry func(i, j int) rounded.Number) bool {
	s := rounded.NewSymmetric(order)
	for i := range order {
		for j := range i + 1 {
			s.Set(i, j, entry(i, j))
		}
	}
	return s.Definite()
}

func ratOf(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

// closedLoop returns the columns of T(A − I + (wd + h)BC)T⁻¹, and hTB and CT⁻¹. They are
// formed in fractions, since they are small differences of large numbers.
func closedLoop(p *Problem, h *big.Rat, basis []float64) (shift [][]rounded.Number, input, output []rounded.Number, ok bool) {
	o, k := p.Optimizer, len(p.Optimizer.B)
	mul := func(x, y *big.Rat) *big.Rat { return new(big.Rat).Mul(x, y) }
	// Column j of this table holds that of T, of T(A − I + (wd + h)BC), and of C. Operations
	// on the columns that turn T into I multiply the rest by T⁻¹.
	columns, tb := make([][]*big.Rat, k), make([]*big.Rat, k)
	for i := range k {
		tb[i] = new(big.Rat)
		for j := range k {
			tb[i].Add(tb[i], mul(ratOf(basis[i*k+j]), ratOf(o.B[j])))
			columns[j] = append(columns[j], ratOf(basis[i*k+j]))
		}
		input = append(input, rounded.OfRat(mul(h, tb[i])))
	}
	curvature := new(big.Rat).Add(h, ratOf(p.WeightDecay))
	for j := range k {
		for i := range k {
			sum := mul(mul(curvature, tb[i]), ratOf(o.C[j]))
			for s := range k {
				sum.Add(sum, mul(ratOf(basis[i*k+s]), ratOf(o.A[s][j])))
			}
			columns[j] = append(columns[j], sum.Sub(sum, columns[j][i]))
		}
		columns[j] = append(columns[j], ratOf(o.C[j]))
	}
	for j := range k {
		pivot := slices.IndexFunc(columns[j:], func(column []*big.Rat) bool { return column[j].Sign() != 0 })
		if pivot < 0 {
			return nil, nil, nil, false
		}
		columns[j], columns[j+pivot] = columns[j+pivot], columns[j]
		for l, column := range columns {
			factor := new(big.Rat).Quo(column[j], columns[j][j])
			for i := 0; l != j && i < len(column); i++ {
				column[i].Sub(column[i], mul(factor, columns[j][i]))
			}
		}
	}
	for j, column := range columns {
		var values []rounded.Number
		for _, v := range column[k:] {
			values = append(values, rounded.OfRat(v.Quo(v, column[j])))
		}
		shift, output = append(shift, values[:k]), append(output, values[k])
	}
	return shift, input, output, true
}
