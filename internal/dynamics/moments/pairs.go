package moments

import (
	"math"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A vector is an optimizer's state in many lanes: one row for each of its entries.
type vector [][]float64

// outer returns the state rest·y in each lane.
func outer(rest, y []float64) vector {
	x := make(vector, len(rest))
	for i, r := range rest {
		x[i] = kernel.Aligned(len(y))
		kernel.Scale(r, y, x[i])
	}
	return x
}

// advance sets x = Ax + B·h(x₀ + extra), where extra may be nil. The scratch has x's shape.
func (x vector) advance(u *Update, h, extra []float64, scratch vector) {
	k, gradient := len(x), scratch[len(x)-1]
	if extra == nil {
		kernel.Mul(h, x[0], gradient)
	} else {
		kernel.Axpy(1, x[0], extra)
		kernel.Mul(h, extra, gradient)
	}
	for i, row := range x {
		for below := i + 1; below < k; below++ {
			if u.A[below*k+i] != 0 { // A later row needs the old value.
				copy(scratch[i], row)
				break
			}
		}
		kernel.Axpby(u.B[i], gradient, u.A[i*k+i], row)
		for j, a := range u.A[i*k : (i+1)*k] {
			if a != 0 && j < i {
				kernel.Axpy(a, scratch[j], row)
			} else if a != 0 && j > i {
				kernel.Axpy(a, x[j], row)
			}
		}
	}
}

// mean is the state of a run without noise. Each mode is scaled by the root of its count.
type mean struct {
	h          []float64
	x, scratch vector
	// shown is x[0] or its average.
	shown    []float64
	averaged bool
}

func newMean(s System) *mean {
	y := make([]float64, len(s.H))
	for i, count := range s.Counts {
		y[i] = math.Sqrt(count) * s.Start[i]
	}
	m := &mean{h: s.H, x: outer(s.Rest, y), scratch: outer(s.Rest, y), shown: y, averaged: s.Averaged}
	if !s.Averaged {
		m.shown = m.x[0]
	}
	return m
}

func (m *mean) step(u *Update) {
	if m.x.advance(u, m.h, nil, m.scratch); m.averaged {
		kernel.Axpby(u.Weight, m.x[0], 1-u.Weight, m.shown)
	}
}

func (m *mean) squares() float64 { return kernel.Dot(m.shown, m.shown) }

func (m *mean) flush() {
	flush(tinyMean, m.x...)
	flush(tinyMean, m.shown)
}

// impulse is the share of label noise in a full batch with constant settings: the
// sum of the squares of the response to one kick.
type impulse struct {
	System
	response *mean
	sum      float64
}

func (p *impulse) step(u *Update) {
	if p.response == nil {
		kernel.Scale(math.Sqrt(p.Label), p.H, p.Start)
		p.Rest = u.B
		p.response = newMean(p.System)
	} else {
		p.response.step(u)
	}
	p.sum += p.response.squares()
}

func (p *impulse) squares() float64 { return p.sum }
func (p *impulse) flush()           { p.response.flush() }

// pairs holds Sᵢₗ with a lane for each pair of modes that is needed.
type pairs struct {
	System
	// left and right are hᵢ and hₗ.
	left, right []float64
	// rows and columns are two views of the same entries of S.
	rows, columns []vector
	// diagonal lists the lanes with i = l. It is nil if there are no others.
	diagonal           []int
	noise, extra, ones []float64
	scratch            vector
	// cross is E ȳx, and square is E ȳ², for each mode.
	cross, modeScratch vector
	square, gathered   []float64
}

func newPairs(e *kernel.Engine, s System) *pairs {
	d := len(s.H)
	p := &pairs{System: s, left: s.H, right: s.H, square: make([]float64, d), gathered: make([]float64, d)}
	kernel.Mul(s.Start, s.Start, p.square)
	w := p.square
	if s.Rows != nil {
		w = p.listPairs()
		if len(w) > minSpanLanes {
			p.Rows = newSpan(e, s.Rows, p.diagonal).apply
		}
	} else {
		p.ones = make([]float64, d)
		for i := range p.ones {
			p.ones[i] = 1
		}
	}
	p.columns = make([]vector, len(s.Rest))
	for _, entry := range outer(s.Rest, w) {
		row := outer(s.Rest, entry)
		p.rows = append(p.rows, row)
		for j := range row {
			p.columns[j] = append(p.columns[j], row[j])
		}
	}
	p.noise, p.extra, p.scratch = kernel.Aligned(len(w)), kernel.Aligned(len(w)), outer(s.Rest, w)
	if s.Averaged {
		p.cross, p.modeScratch = outer(s.Rest, p.square), outer(s.Rest, p.square)
	}
	return p
}

// listPairs gives every pair l ≤ i a lane, and returns the first W.
func (p *pairs) listPairs() []float64 {
	n := len(p.H) * (len(p.H) + 1) / 2
	w := make([]float64, 0, n)
	p.left, p.right = kernel.Aligned(n)[:0], kernel.Aligned(n)[:0]
	for i, y := range p.Start {
		for l, other := range p.Start[:i] {
			p.left, p.right, w = append(p.left, p.H[i]), append(p.right, p.H[l]), append(w, math.Sqrt2*y*other)
		}
		p.diagonal = append(p.diagonal, len(w))
		p.left, p.right, w = append(p.left, p.H[i]), append(p.right, p.H[i]), append(w, y*y)
	}
	return w
}

// own returns the lanes with i = l, until the next call.
func (p *pairs) own(row []float64) []float64 {
	if p.diagonal == nil {
		return row
	}
	for i, lane := range p.diagonal {
		p.gathered[i] = row[lane]
	}
	return p.gathered
}

// setNoise sets the noise to hᵢQᵢₗ.
func (p *pairs) setNoise() {
	w := p.rows[0][0]
	if p.Rows == nil {
		kernel.Scale(2*p.Isotropic, w, p.noise)
		kernel.Axpy(p.Isotropic*kernel.Dot(p.Counts, w)+p.Label, p.ones, p.noise)
	} else {
		p.Rows(p.noise, w)
		for _, lane := range p.diagonal {
			p.noise[lane] += p.Label
		}
	}
	kernel.Mul(p.left, p.noise, p.noise)
}

func (p *pairs) step(u *Update) {
	p.setNoise()
	for _, column := range p.columns {
		column.advance(u, p.left, nil, p.scratch)
	}
	for i, row := range p.rows {
		kernel.Scale(u.B[i], p.noise, p.extra) // E xᵢ⁺eₗ
		row.advance(u, p.right, p.extra, p.scratch)
	}
	if !p.Averaged {
		return
	}
	w, keep := u.Weight, 1-u.Weight
	p.cross.advance(u, p.H, nil, p.modeScratch)
	kernel.Axpby(2*w*keep, p.cross[0], keep*keep, p.square)
	kernel.Axpy(w*w, p.own(p.rows[0][0]), p.square)
	for j, entry := range p.rows[0] {
		kernel.Axpby(w, p.own(entry), keep, p.cross[j])
	}
}

func (p *pairs) squares() float64 {
	if p.Averaged {
		return kernel.Dot(p.Counts, p.square)
	}
	return kernel.Dot(p.Counts, p.own(p.rows[0][0]))
}

func (p *pairs) flush() {
	for _, row := range p.rows {
		flush(tiny, row...)
	}
	flush(tiny, p.cross...)
	flush(tiny, p.square)
}
