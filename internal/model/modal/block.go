package modal

import (
	"github.com/optcert/optcert/internal/numeric/dd"
)

// direction is how one variable acts on one mode, in three parts: its change to
// the mode's slack (upper triangle), to the linear rows, and to P (upper triangle).
type direction = dd.Vector

// The linear rows, as they follow the slack in a direction.
const (
	traceRow = iota // τ less the noise's trace, which all modes share
	peakRow         // the bound on max W, less this mode's W
	linearRows
)

// block is one mode's share of the semidefinite program.
type block struct {
	frame *frame
	// local are the mode's own variables, made orthonormal. global are the open
	// multipliers, each with the change to P that best cancels its effect.
	local, global []direction
}

// layout is what the blocks of one program share. The inequality is a quadratic
// form in the state z and the open perturbations.
type layout struct {
	*loop
	at *anchor
	// tauSlack is the trace row at the anchor.
	tauSlack dd.Float
	// peak bounds every W, if the noise's trace needs that, and is otherwise 0.
	peak dd.Float
	// multipliers lists the open ones. Each but ν has a perturbation.
	multipliers      []int
	k, order, packed int
}

// The signals that follow the next state in an assembler.
const (
	sigTheta = iota
	sigP1
	sigP2
	sigP3
	sigY // Y, U and G are as the bounds and the noise see them.
	sigU
	sigG
	signalCount
)

// assembler writes blocks.
type assembler struct {
	*layout
	// signals has a row for each linear function that the inequality uses: the k
	// entries of z, the k entries of the next state, and the named signals.
	signals, slack dd.Matrix
	// noise is the form g², and sum is scratch.
	noise, sum dd.Vector
}

func (p *layout) newAssembler() *assembler {
	return &assembler{
		layout: p, signals: dd.NewMatrix(2*p.k+signalCount, p.order), slack: dd.NewMatrix(p.order, p.order),
		noise: make(dd.Vector, p.packed), sum: make(dd.Vector, p.packed),
	}
}

func (s *assembler) signal(name int) dd.Vector { return s.signals.Row(2*s.k + name) }

// assemble writes mode i's directions, in the coordinates where the slack at the anchor is I.
func (s *assembler) assemble(i int, b *block) error {
	unknowns, measured := s.k*(s.k+1)/2, s.packed+linearRows
	storage := dd.NewMatrix(unknowns+len(s.multipliers), measured+unknowns)
	all := make([]direction, storage.Rows)
	for j := range all {
		all[j] = storage.Row(j)
	}
	b.local, b.global = all[:unknowns], all[unknowns:]

	s.setSignals(b.frame, s.values[i])
	s.differentiate(i, b)
	if !s.factorSlack(s.values[i], b) {
		return errInfeasible
	}
	s.signals.DivideRight(s.slack)
	s.differentiate(i, b)

	// Gram–Schmidt. The raw directions nearly cancel, by as much as the slack is thin.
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

// setSignals follows the equations of [jacobian].
func (s *assembler) setSignals(f *frame, h float64) {
	clear(s.signals.Data)
	one, curvature := dd.Of(1), dd.Of(h)
	theta, y, u, g := s.signal(sigTheta), s.signal(sigY), s.signal(sigU), s.signal(sigG)
	copy(theta, f.c)
	for j, l := range s.multipliers[:s.order-s.k] {
		s.signal(sigP1 + l)[s.k+j] = one
	}
	copy(y, theta)
	y.AddScaled(one, s.signal(sigP3))
	u.AddScaled(s.middle.Scale(h), y)
	u.AddScaled(curvature, s.signal(sigP1))
	copy(g, u)
	g.AddScaled(one, s.signal(sigP2))

	change := s.sum[:s.order] // g − hθ, since the frame's loop is closed already
	copy(change, g)
	change.AddScaled(curvature.Neg(), theta)
	for j := range s.k {
		s.signals.Set(j, j, one)
		next := s.signals.Row(s.k + j)
		copy(next, f.a.Row(j))
		next.AddScaled(f.b[j], change)
	}
	if !s.set {
		copy(y, theta)
		copy(u, theta)
		u.Scale(curvature)
		copy(g, u)
	}
}

// differentiate writes the derivative in each entry of P and each multiplier of the slack
//
//	ρ²zᵀPz − z⁺ᵀPz⁺ − shared·τ·θg − own·W·g² − loss·hθ²/2 − bounds.
func (s *assembler) differentiate(i int, b *block) {
	f, h := b.frame, s.values[i]
	rho, one := dd.Sum(1, -s.at.target), dd.Of(1)
	clear(s.noise)
	s.addSquare(s.noise, one, s.signal(sigG))
	toTrace, toPeak := s.byTrace.Scale(-h).Scale(s.counts[i]).Div(s.tauSlack), dd.Of(0)
	if s.peak.Hi > 0 {
		toPeak = one.Div(f.p.Form(f.b).Sub(s.peak))
	}
	f.eachEntry(func(index, u, v int) {
		d, gain := b.local[index], f.b[u].Mul(f.b[v])
		clear(d)
		if u == v {
			s.addSquare(d, rho.Mul(rho), s.signals.Row(u))
			s.addSquare(d, one.Neg(), s.signals.Row(s.k+u))
		} else {
			s.addProduct(d, rho.Mul(rho), s.signals.Row(u), s.signals.Row(v))
			s.addProduct(d, one.Neg(), s.signals.Row(s.k+u), s.signals.Row(s.k+v))
			gain = gain.Scale(2)
		}
		d.AddScaled(gain.Mul(s.own).Neg(), s.noise)
		d[s.packed+traceRow], d[s.packed+peakRow], d[s.packed+linearRows+index] = gain.Mul(toTrace), gain.Mul(toPeak), one
	})
	for j, l := range s.multipliers {
		d := b.global[j]
		clear(d)
		switch l {
		case lambda1:
			s.addSquare(d, dd.Of(h), s.signal(sigP1))
			s.addSquare(d, s.radius2.Scale(-h), s.signal(sigY))
		case lambda2:
			s.addSquare(d, one, s.signal(sigP2))
			s.addSquare(d, s.delta2.Neg(), s.signal(sigU))
		case lambda3:
			s.addSquare(d, one, s.signal(sigP3))
			s.addSquare(d, s.delta2.Neg(), s.signal(sigTheta))
		case nu:
			s.addProduct(d, dd.Of(0.5), s.signal(sigP3), s.signal(sigU))
			s.addProduct(d, dd.Of(-0.5), s.signal(sigTheta), s.signal(sigP2))
		}
	}
}

// addSquare adds weight·uuᵀ to a packed form.
func (s *assembler) addSquare(form dd.Vector, weight dd.Float, u dd.Vector) {
	s.addUpper(form, weight, u, u)
}

// addProduct adds weight·(uvᵀ + vuᵀ).
func (s *assembler) addProduct(form dd.Vector, weight dd.Float, u, v dd.Vector) {
	s.addUpper(form, weight, u, v)
	s.addUpper(form, weight, v, u)
}

// addUpper adds the upper triangle of weight·uvᵀ.
func (s *assembler) addUpper(form dd.Vector, weight dd.Float, u, v dd.Vector) {
	for i := range s.order {
		if u[i].Hi != 0 {
			form.AddScaled(weight.Mul(u[i]), v[i:])
		}
		form = form[s.order-i:]
	}
}

// factorSlack leaves the Cholesky factor of the anchor's slack in s.slack.
func (s *assembler) factorSlack(h float64, b *block) bool {
	clear(s.sum)
	s.addProduct(s.sum, s.shared.Scale(-s.at.x[tau]/2), s.signal(sigTheta), s.signal(sigG))
	s.addSquare(s.sum, dd.Product(s.at.loss/2, -h), s.signal(sigTheta))
	b.frame.eachEntry(func(index, u, v int) { s.sum.AddScaled(b.frame.p.At(u, v), b.local[index][:s.packed]) })
	for j, l := range s.multipliers {
		s.sum.AddScaled(dd.Of(s.at.x[l]), b.global[j][:s.packed])
	}
	rest := s.sum
	for i := range s.order {
		rest = rest[copy(s.slack.Row(i)[i:], rest):]
	}
	return s.slack.Cholesky()
}
