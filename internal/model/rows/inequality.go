package rows

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// An inequality is the condition for a rate as a pencil in τ, the amount by which ρ² is
// below the system's. Its first variables are the multipliers, then come ω, χ and the
// level of the noise where they are needed, and last the entries of the slack R.
//
// The modes are in groups, between which P is zero. Each group has one of the first
// blocks, in which every mode has its k states and then its inputs.
type inequality struct {
	pencil
	*task
	young
	// margin is the share of the inputs' penalties, and the multiple of Wᵢᵢ on the states, that is kept spare.
	margin float64
	groups [][]int
	// omega, chi and level are variables, or −1.
	omega, chi, level int
	slacks            []slack
}

// A slack is the variable for one entry of R between modes i and l ≤ i.
type slack struct {
	variable, i, l int
	// row and col are the entry's place in R, and gain is what a unit of it adds to Wᵢₗ.
	row, col int
	gain     float64
}

// newInequality states all but the minibatch noise. With levelled, it reserves a variable for its level.
func (t *task) newInequality(groups [][]int, y young, margin float64, levelled bool) (*inequality, error) {
	q := &inequality{task: t, young: y, margin: margin, groups: groups}
	q.vars, q.ceiling = len(t.constraints), t.pole
	q.omega = q.newVariable(t.delta > 0 && (t.noisy() || t.risk))
	q.chi, q.level = q.newVariable(t.mu > 0 && t.noisy()), q.newVariable(levelled)
	shared := indices(0, q.vars)
	for _, group := range groups {
		first := q.vars
		q.vars += packedLen(t.k * len(group))
		b := newBlock(len(group)*q.width(), slices.Concat(shared, indices(first, q.vars)), true)
		for i, mode := range group {
			for j := range t.constraints {
				f := t.weighed(j, t.h[mode], margin)
				for a := range 1 + t.inputs {
					q.addProduct(b.term(j), i, i, -1, q.inRows(mode, unit(a)), q.inRows(mode, f[a]))
				}
			}
			for l := range i + 1 {
				if !q.addPair(b, first, group, i, l) {
					return nil, errSingular
				}
			}
		}
		q.blocks = append(q.blocks, b)
	}
	for j, c := range t.constraints {
		if c.size > 0 {
			q.require(map[int]float64{j: 1})
		}
	}
	return q, nil
}

func indices(from, to int) (list []int) {
	for i := from; i < to; i++ {
		list = append(list, i)
	}
	return list
}

func (q *inequality) newVariable(needed bool) int {
	if !needed {
		return -1
	}
	q.vars++
	return q.vars - 1
}

// width is the number of a mode's rows in its block.
func (q *inequality) width() int { return q.k + q.inputs }

// inRows writes a signal of a mode in terms of the mode's rows.
func (q *inequality) inRows(mode int, s signal) []float64 {
	out := make([]float64, q.k, q.width())
	for a, c := range q.modes[mode].c {
		out[a] = s[0] * c.Hi
	}
	return append(out, s[1:1+q.inputs]...)
}

// addProduct adds weight·xyᵀ to the rows and columns of places i and l, and its transpose if they differ.
func (q *inequality) addProduct(to blas64.General, i, l int, weight float64, x, y []float64) {
	for a, v := range x {
		kernel.Axpy(weight*v, y, dense.Row(to, i*len(x)+a)[l*len(y):])
	}
	for b := 0; i != l && b < len(y); b++ {
		kernel.Axpy(weight*y[b], x, dense.Row(to, l*len(y)+b)[i*len(x):])
	}
}

// step returns the transpose of the map from a mode's rows to its next state.
func (q *inequality) step(m mode) dd.Matrix {
	t := dd.NewMatrix(q.width(), q.k)
	copy(t.Data, m.e.T().Data)
	for a := range q.width() {
		if a < q.k {
			t.Set(a, a, t.At(a, a).Add(dd.Of(1)))
		} else {
			copy(t.Row(a), m.b)
		}
	}
	return t
}

// addPair adds the entries of R between places i and l ≤ i of a group, whose variables start at first.
func (q *inequality) addPair(to block, first int, group []int, i, l int) bool {
	k, width := q.k, q.width()
	mi, ml := q.modes[group[i]], q.modes[group[l]]
	solutions := dd.NewMatrix(k*k, k*k)
	solutions.SetIdentity()
	if !q.stein(mi.e, ml.e, solutions) {
		return false
	}
	solutions.Transpose()
	left, right := q.step(mi), q.step(ml)
	for j := range k * k {
		x, y := i*k+j/k, l*k+j%k
		v := first + pairIndex(max(x, y), min(x, y))
		fixed, decay := to.term(v), to.decayTerm(v)
		// Within one mode, the two entries that make up a variable each come by on their own.
		add := func(to blas64.General, a, b int, value float64) {
			dense.Row(to, i*width+a)[l*width+b] += value
			if i != l {
				dense.Row(to, l*width+b)[i*width+a] += value
			}
		}
		p := dd.Matrix{Rows: k, Cols: k, Data: solutions.Row(j)}
		half := dd.MatMul(left, p)
		for a := range width {
			for b := range width {
				if a < k && b < k {
					add(decay, a, b, p.At(a, b).Hi)
				} else {
					add(fixed, a, b, -half.Row(a).Dot(right.Row(b)).Hi)
				}
			}
		}
		add(fixed, j/k, j%k, 1)
		w := dd.MatMul(dd.Matrix{Rows: 1, Cols: k, Data: mi.b}, p).Data.Dot(ml.b).Hi
		q.addProduct(fixed, i, l, -q.noise.own*w, q.inRows(group[i], q.sampled), q.inRows(group[l], q.sampled))
		for a := 0; i == l && a < k; a++ {
			add(fixed, a, a, -q.margin*w)
		}
		q.slacks = append(q.slacks, slack{v, group[i], group[l], group[i]*k + j/k, group[l]*k + j%k, w})
	}
	return true
}

// require adds a block that keeps a linear function of the variables positive. It ignores the variable −1.
func (q *inequality) require(f map[int]float64) { q.blocks = append(q.blocks, scalarBlock(f, nil)) }

// onGains returns the linear function Σᵢ weight(i)·Wᵢᵢ.
func (q *inequality) onGains(weight func(mode int) float64) map[int]float64 {
	f := map[int]float64{}
	for _, s := range q.slacks {
		if w := weight(s.i); s.i == s.l && w != 0 {
			f[s.variable] += w * s.gain
		}
	}
	return f
}

// boundPeaks adds ωH ⪰ W and χI ⪰ Q₁, group by group. The two factors allow for what
// the groups leave out, and are 1 if that is nothing.
func (q *inequality) boundPeaks(omegaFactor, chiFactor float64) {
	inner, _ := q.blends(q.young)
	omegaFactor, chiFactor = omegaFactor*(1+q.margin), chiFactor*(1+q.margin)
	for g, group := range q.groups {
		add := func(peak int, metric func(h float64) float64, onW, onOmega float64) {
			b := newBlock(len(group), q.blocks[g].vars[len(q.constraints):], false)
			for i, mode := range group {
				if onOmega != 0 {
					dense.Row(b.term(q.omega), i)[i] = -onOmega * q.h[mode]
				}
				dense.Row(b.term(peak), i)[i] = metric(q.h[mode])
			}
			for _, s := range q.slacks {
				if i, l := slices.Index(group, s.i), slices.Index(group, s.l); i >= 0 {
					q.addProduct(b.term(s.variable), i, l, -onW*s.gain, []float64{1}, []float64{1})
				}
			}
			q.blocks = append(q.blocks, b)
		}
		if q.omega >= 0 {
			add(q.omega, func(h float64) float64 { return h }, omegaFactor, 0)
		}
		if q.chi >= 0 {
			add(q.chi, func(float64) float64 { return 1 }, chiFactor*inner.w, chiFactor*inner.omega)
		}
	}
}

// whole returns the inequality itself, on all modes. Only noise, or ω for the risk, couples them.
func (t *task) whole(y young) (*inequality, error) {
	groups := [][]int{indices(0, len(t.h))}
	if !t.noisy() {
		groups = slices.Collect(slices.Chunk(groups[0], 1))
	}
	margin := 0.0
	if t.mu > 0 { // Only the Jacobian set is checked in float64.
		margin = t.floatMargin()
	}
	q, err := t.newInequality(groups, y, margin, false)
	if err != nil {
		return nil, err
	}
	q.boundPeaks(1, 1)
	if !t.noisy() {
		return q, nil
	}
	residuals := make([][]float64, len(t.h))
	for i := range residuals {
		residuals[i] = q.inRows(i, t.residual)
	}
	add := func(variable int, weight float64, z []float64) {
		for i := 0; variable >= 0 && i < len(t.h); i++ {
			for l := range i + 1 {
				q.addProduct(q.blocks[0].term(variable), i, l, -weight*z[pairIndex(i, l)]/pairWeight(i, l), residuals[i], residuals[l])
			}
		}
	}
	_, outer := t.blends(y)
	for _, s := range q.slacks {
		add(s.variable, t.noise.gain*outer.w*s.gain*pairWeight(s.i, s.l), dense.Row(t.data.moment(), pairIndex(s.i, s.l)))
	}
	none := dense.New(len(t.h), len(t.h))
	add(q.omega, 1, t.noiseOf(y, none, 1, 0))
	add(q.chi, 1, t.noiseOf(y, none, 0, 1))
	return q, nil
}

// gains returns W at x.
func (q *inequality) gains(x []float64) blas64.General {
	w := dense.New(len(q.h), len(q.h))
	for _, s := range q.slacks {
		dense.Row(w, s.i)[s.l] += s.gain * x[s.variable]
		dense.Row(w, s.l)[s.i] = dense.Row(w, s.i)[s.l]
	}
	return w
}

// valueOf is x[variable], or 0 for the variable −1.
func valueOf(x []float64, variable int) float64 {
	if variable < 0 {
		return 0
	}
	return x[variable]
}

// moments returns the second moments of the first group's residuals in the worst case at a point
// near the path, up to a factor, and the mode with the largest share of the Lyapunov function there.
func (q *inequality) moments(at point) (sigma blas64.General, limit int) {
	sigma = dense.New(len(q.groups[0]), len(q.groups[0]))
	largest, width := 0.0, q.width()
	for g, v := range q.at(q.e, at.x)[:len(q.groups)] {
		inverse := q.blocks[g].square(v.fixed)
		kernel.Axpy(-at.tau, v.decay, v.fixed)
		if !q.e.Cholesky(inverse) {
			continue
		}
		q.e.CholeskyInverse(inverse)
		run := width * inverse.Rows
		for i, mode := range q.groups[g] {
			if share := kernel.Dot(v.fixed[i*run:(i+1)*run], v.decay[i*run:]); share > largest {
				largest, limit = share, mode
			}
			for l := 0; g == 0 && l < sigma.Rows; l++ {
				other := q.groups[0][l]
				for a, weight := range q.inRows(mode, q.residual) {
					dense.Row(sigma, i)[l] += weight * kernel.Dot(q.inRows(other, q.residual), dense.Row(inverse, i*width+a)[l*width:])
				}
			}
		}
	}
	return sigma, limit
}

// solution returns the proof at x, for the whole inequality. A variable past the inequality's weighs the loss.
func (q *inequality) solution(ctx context.Context, x []float64) (*solution, error) {
	if len(x) > q.vars {
		x = slices.Clone(x)
		kernel.Scale(1/x[q.vars], x, x)
	}
	n := q.k * len(q.h)
	r := dd.NewMatrix(n, n)
	for _, s := range q.slacks {
		r.Set(s.row, s.col, dd.Of(x[s.variable]))
		r.Set(s.col, s.row, dd.Of(x[s.variable]))
	}
	s := &solution{p: func() dd.Matrix { return r }, multipliers: x[:len(q.constraints)], young: q.young, omega: valueOf(x, q.omega), chi: valueOf(x, q.chi)}
	return s, q.lyapunov(ctx, r)
}
