package rows

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/certificate"
)

// A channel is one of Theorem 3's perturbations. In whitened signals its
// multiplier λ puts the weight λδ²·h^power on a mode's y², and the penalty
// λ·h^power on the square of the channel's share of the input.
type channel struct {
	index        int
	delta, power float64
}

func channels(c model.Case) []channel {
	all := []channel{{0, c.Delta1, 0}, {1, c.Delta2, 1}, {2, c.Delta2, -1}}
	all = slices.DeleteFunc(all, func(ch channel) bool { return ch.delta == 0 })
	for i := range all {
		// A proof for 1e-30 covers a smaller δ, and no rate survives 1e30. Both keep δ² in range.
		all[i].delta = min(max(all[i].delta, 1e-30), 1e30)
	}
	return all
}

func (ch channel) penalty(h dd.Float) float64 { return math.Pow(h.Hi, ch.power) }

// An inequality is Theorem 3 as a pencil in τ, the amount by which ρ² is below
// the system's. The variables are the lower triangle of R, the multipliers, and
// for each mode the penalty uᵢ on its merged input.
//
// The first block has each mode's k states and then its input. A small block for
// each mode keeps uᵢ below the penalty that the multipliers give.
type inequality struct {
	pencil
	*system
	channels []channel
	// width is the rows of the first block per mode, and slacks the entries of R.
	width, slacks int
	// trace holds the coefficients of tr W.
	trace []float64
}

func (m *Model) newInequality(c model.Case, gap float64) (*inequality, error) {
	s, err := newSystem(c.Optimizer, m.h, gap)
	if err != nil {
		return nil, err
	}
	d := len(m.h)
	q := &inequality{system: s, channels: channels(c), width: s.k, slacks: packedLen(s.k * d)}
	q.vars, q.ceiling = q.slacks, math.Inf(1)
	if c.Uncertain() {
		q.width, q.vars = s.k+1, q.penaltyVar(d)
	}
	all := make([]int, q.vars)
	for i := range all {
		all[i] = i
	}
	q.blocks, q.trace = []block{newBlock(d*q.width, all, true)}, make([]float64, q.slacks)
	moment := m.moment()
	noise := make([]float64, moment.Cols)
	for i := range d {
		for l := range i + 1 {
			kernel.Scale(m.noise(c).gain*pairWeight(i, l), dense.Row(moment, pairIndex(i, l)), noise)
			noise[pairIndex(i, l)] += m.noise(c).own * pairWeight(i, l)
			if !q.addPair(i, l, q.onOutputs(noise)) {
				return nil, errSingular
			}
		}
	}
	if c.Uncertain() {
		q.addChannels()
	}
	return q, nil
}

func (q *inequality) penaltyVar(mode int) int { return q.slacks + len(q.channels) + mode }

// onOutputs returns the first block of −yᵀWy, for a packed W.
func (q *inequality) onOutputs(w []float64) []float64 {
	n := q.blocks[0].size
	out := make([]float64, n*n)
	for i, mi := range q.modes {
		for l, ml := range q.modes[:i+1] {
			v := -w[pairIndex(i, l)] / pairWeight(i, l)
			for a, ca := range mi.c {
				for b, cb := range ml.c {
					x, y := i*q.width+a, l*q.width+b
					out[x*n+y], out[y*n+x] = v*(ca.Hi*cb.Hi), v*(ca.Hi*cb.Hi)
				}
			}
		}
	}
	return out
}

// onDiagonal is onOutputs for a diagonal W.
func (q *inequality) onDiagonal(weight func(h dd.Float) float64) []float64 {
	w := make([]float64, packedLen(len(q.modes)))
	for i, h := range q.loop.h {
		w[pairIndex(i, i)] = weight(h)
	}
	return q.onOutputs(w)
}

// step returns [A b], or A alone without uncertainty, transposed.
func (q *inequality) step(m mode) dd.Matrix {
	t := dd.NewMatrix(q.width, q.k)
	copy(t.Data[copy(t.Data, m.e.T().Data):], m.b)
	for a := range q.k {
		t.Set(a, a, t.At(a, a).Add(dd.Of(1)))
	}
	return t
}

// addPair adds the entries of R between modes i and l ≤ i. noise is the minibatch term of a unit Wᵢₗ.
func (q *inequality) addPair(i, l int, noise []float64) bool {
	k, big := q.k, q.blocks[0]
	mi, ml := q.modes[i], q.modes[l]
	solutions := dd.NewMatrix(k*k, k*k)
	solutions.SetIdentity()
	if !q.stein(mi.e, ml.e, solutions) {
		return false
	}
	solutions.Transpose()
	left, right := q.step(mi), q.step(ml)
	for j := range k * k {
		x, y := i*k+j/k, l*k+j%k
		v := pairIndex(max(x, y), min(x, y))
		fixed, decay := big.square(dense.Row(big.fixed, v)), big.square(dense.Row(big.decay, v))
		// Within one mode, the two entries that make up a variable each come by on their own.
		add := func(to blas64.General, a, b int, value float64) {
			dense.Row(to, i*q.width+a)[l*q.width+b] += value
			if i != l {
				dense.Row(to, l*q.width+b)[i*q.width+a] += value
			}
		}
		p := dd.Matrix{Rows: k, Cols: k, Data: solutions.Row(j)}
		half := dd.MatMul(left, p)
		for a := range q.width {
			for b := range q.width {
				if a < k && b < k {
					add(decay, a, b, p.At(a, b).Hi)
				} else {
					add(fixed, a, b, -half.Row(a).Dot(right.Row(b)).Hi)
				}
			}
		}
		add(fixed, j/k, j%k, 1)
		w := dd.MatMul(dd.Matrix{Rows: 1, Cols: k, Data: mi.b}, p).Data.Dot(ml.b).Hi
		kernel.Axpy(w, noise, fixed.Data)
		if i == l {
			q.trace[v] += w
		}
	}
	return true
}

// addChannels adds the multipliers and the penalties. For the channels' own
// penalties pⱼ, diag(p) ⪰ u·11ᵀ says that 1/u ≥ Σ 1/pⱼ.
func (q *inequality) addChannels() {
	big, n := q.blocks[0], len(q.channels)
	for j, ch := range q.channels {
		copy(dense.Row(big.fixed, q.slacks+j), q.onDiagonal(func(h dd.Float) float64 { return ch.delta * ch.delta * ch.penalty(h) }))
	}
	for i, h := range q.loop.h {
		input := i*q.width + q.k
		dense.Row(big.fixed, q.penaltyVar(i))[input*big.size+input] = 1
		small := newBlock(n, append(slices.Clone(big.vars[q.slacks:q.slacks+n]), q.penaltyVar(i)), false)
		for j, ch := range q.channels {
			dense.Row(small.fixed, j)[j*n+j] = ch.penalty(h)
		}
		for j := range n * n {
			dense.Row(small.fixed, n)[j] = -1
		}
		q.blocks = append(q.blocks, small)
	}
}

// guess returns variables that satisfy the inequality at τ = 0 if δ is small,
// and at a low enough τ in any case.
func (q *inequality) guess(ctx context.Context, e *kernel.Engine, phi factor, noise batchNoise) ([]float64, error) {
	h := q.loop.h
	x := make([]float64, q.vars)
	weight, spare := make([]float64, len(h)), slices.Repeat([]float64{1}, len(h))
	middle := dd.Of(math.Sqrt(h[0].Hi) * math.Sqrt(h[len(h)-1].Hi))
	for i := range h {
		inverse := 0.0
		for j, ch := range q.channels {
			lambda := 1 / (ch.delta * ch.penalty(middle)) // The best one for a single mode.
			weight[i] += lambda * ch.delta * ch.delta * ch.penalty(h[i])
			inverse += 1 / (lambda * ch.penalty(h[i]))
			x[q.slacks+j], x[q.penaltyVar(i)], spare[i] = lambda, 0.9/inverse, weight[i]
		}
	}
	r, w, err := q.slack(ctx, e, phi, noise, weight, spare)
	if err != nil {
		return nil, err
	}
	for i := range r.Rows {
		for j := range i + 1 {
			x[pairIndex(i, j)] = r.At(i, j).Hi
		}
	}
	// No τ helps unless diag(u) ≻ W, so raise the multipliers until it is diagonally dominant.
	if len(q.channels) > 0 {
		raise, u := 1.0, x[q.penaltyVar(0):]
		for i := range h {
			sum := 0.0
			for l := range h {
				sum += math.Abs(w[pairIndex(max(i, l), min(i, l))]) / (math.Sqrt(u[i]) * math.Sqrt(u[l]))
			}
			raise = max(raise, 2*sum)
		}
		kernel.Scale(raise, x[q.slacks:], x[q.slacks:])
	}
	return x, nil
}

// proof turns a solution into a certificate's proof.
func (q *inequality) proof(ctx context.Context, x []float64, ex *exact) (certificate.Proof, error) {
	n := q.k * len(q.modes)
	r := dd.NewMatrix(n, n)
	for i := range n {
		for j := range n {
			r.Set(i, j, dd.Of(x[pairIndex(max(i, j), min(i, j))]))
		}
	}
	b, err := q.block(ctx, r, ex)
	p := certificate.Proof{Blocks: []certificate.Block{b}}
	for j, ch := range q.channels {
		p.Multipliers[ch.index] = x[q.slacks+j]
	}
	return p, err
}

// riskPencil returns the pencil whose largest τ is 1/tr W at its least, under the
// inequality with ½|y|² added. A last variable t multiplies that term, and a last
// block says that t > τ·tr W.
func (q *inequality) riskPencil(ceiling float64) *pencil {
	big := q.blocks[0]
	withLoss := newBlock(big.size, append(slices.Clone(big.vars), q.vars), false)
	copy(withLoss.fixed.Data[copy(withLoss.fixed.Data, big.fixed.Data):], q.onDiagonal(func(dd.Float) float64 { return 0.5 }))
	bound := newBlock(1, append(slices.Clone(big.vars[:q.slacks]), q.vars), true)
	copy(bound.decay.Data, q.trace)
	bound.fixed.Data[q.slacks] = 1
	return &pencil{vars: q.vars + 1, blocks: slices.Concat([]block{withLoss}, q.blocks[1:], []block{bound}), ceiling: ceiling}
}
