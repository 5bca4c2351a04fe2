package modal

import (
	"github.com/optcert/optcert/internal/numeric/dd"
)

// direction is how one variable acts on one mode, in three parts: its change to
// the mode's slack (upper triangle), to the row τ − Σ n·w, and to P (upper triangle).
type direction = dd.Vector

// block is one mode's share of the semidefinite program.
type block struct {
	frame *frame
	// local are the mode's own variables, made orthonormal. global are the open
	// multipliers, each with the change to P that best cancels its effect.
	local, global []direction
}

// assembler writes blocks. The inequality is a quadratic form in y = (z, p), the
// state and the open channels' perturbations.
type assembler struct {
	*loop
	at *anchor
	// tau is the τ of the inequality, and tauSlack is τ − Σ n·w at the anchor.
	tau, tauSlack dd.Float

	k, order, packed int
	// signals has a row for each linear function of y that the inequality uses:
	// the order entries of y, the k entries of the next state, and θ.
	signals, slack dd.Matrix
	theta2, sum    dd.Vector
}

func (l *loop) newAssembler(at *anchor, tau, tauSlack dd.Float) *assembler {
	k := l.transfer.K
	order := k + len(l.openChannels(nil, 1))
	packed := order * (order + 1) / 2
	return &assembler{
		loop: l, at: at, tau: tau, tauSlack: tauSlack, k: k, order: order, packed: packed,
		signals: dd.NewMatrix(order+k+1, order), slack: dd.NewMatrix(order, order),
		theta2: make(dd.Vector, packed), sum: make(dd.Vector, packed),
	}
}

// assemble writes mode i's directions, in the coordinates of y where the slack
// at the anchor is I.
func (s *assembler) assemble(i int, b *block) error {
	f, h := b.frame, s.values[i]
	var list [3]channel
	channels := s.openChannels(list[:0], h)
	unknowns := s.k * (s.k + 1) / 2
	length := s.packed + 1 + unknowns
	storage := dd.NewMatrix(unknowns+len(channels), length)
	all := make([]direction, storage.Rows)
	for j := range all {
		all[j] = storage.Row(j)
	}
	b.local, b.global = all[:unknowns], all[unknowns:]

	s.setSignals(f, channels)
	s.differentiate(i, b, channels)
	if !s.factorSlack(h, b, channels) {
		return errInfeasible
	}
	s.signals.DivideRight(s.slack)
	s.differentiate(i, b, channels)

	// Gram–Schmidt. The raw directions nearly cancel, by as much as the slack is thin.
	measured := s.packed + 1
	for j, d := range all {
		for _, basis := range all[:min(j, unknowns)] {
			d.AddScaled(d[:measured].Dot(basis).Neg(), basis)
		}
		if j < unknowns {
			d.Scale(dd.Of(1).Div(d[:measured].Dot(d).Sqrt()))
		}
	}
	return nil
}

func (s *assembler) setSignals(f *frame, channels []channel) {
	clear(s.signals.Data)
	for j := range s.order {
		s.signals.Set(j, j, dd.Of(1))
	}
	for j := range s.k {
		next := s.signals.Row(s.order + j)
		copy(next, f.a.Row(j))
		for l, c := range channels {
			next[s.k+l] = f.b[j].Scale(c.gain)
		}
	}
	copy(s.signals.Row(s.order+s.k), f.c)
}

// differentiate writes the derivative in each entry of P and each multiplier of the slack
//
//	ρ²zᵀPz − z⁺ᵀPz⁺ − h(a(τ + 2h·BᵀPB) + loss/2)θ² + Σ λ(penalty·p² − output·θ²).
func (s *assembler) differentiate(i int, b *block, channels []channel) {
	f, h := b.frame, s.values[i]
	rho := dd.Sum(1, -s.at.target)
	theta := s.order + s.k
	clear(s.theta2)
	s.addProduct(s.theta2, dd.Of(1), theta, theta)
	f.eachEntry(func(index, u, v int) {
		d := b.local[index]
		clear(d)
		s.addProduct(d, rho.Mul(rho), u, v)
		s.addProduct(d, dd.Of(-1), s.order+u, s.order+v)
		w := f.b[u].Mul(f.b[v]).Scale(h)
		if u != v {
			w = w.Scale(2)
		}
		d.AddScaled(w.Mul(s.noise).Scale(-2*h), s.theta2)
		d[s.packed] = w.Scale(-s.counts[i]).Div(s.tauSlack)
		d[s.packed+1+index] = dd.Of(1)
	})
	for l, c := range channels {
		d := b.global[l]
		clear(d)
		s.addProduct(d, dd.Of(c.penalty), s.k+l, s.k+l)
		d.AddScaled(c.output.Neg(), s.theta2)
	}
}

// addProduct adds weight·uuᵀ for one signal, or weight·(uvᵀ + vuᵀ) for two.
func (s *assembler) addProduct(form dd.Vector, weight dd.Float, first, second int) {
	u, v := s.signals.Row(first), s.signals.Row(second)
	for i := range s.order {
		if u[i].Hi != 0 {
			form.AddScaled(weight.Mul(u[i]), v[i:])
		}
		if first != second && v[i].Hi != 0 {
			form.AddScaled(weight.Mul(v[i]), u[i:])
		}
		form = form[s.order-i:]
	}
}

// factorSlack leaves the Cholesky factor of the anchor's slack in s.slack.
func (s *assembler) factorSlack(h float64, b *block, channels []channel) bool {
	clear(s.sum)
	s.sum.AddScaled(s.tau.Mul(s.noise).Add(dd.Of(s.at.loss/2)).Scale(-h), s.theta2)
	b.frame.eachEntry(func(index, u, v int) { s.sum.AddScaled(b.frame.p.At(u, v), b.local[index][:s.packed]) })
	for l, c := range channels {
		s.sum.AddScaled(dd.Of(s.at.lambda[c.index]), b.global[l][:s.packed])
	}
	rest := s.sum
	for i := range s.order {
		rest = rest[copy(s.slack.Row(i)[i:], rest):]
	}
	return s.slack.Cholesky()
}
