package moments

import (
	"math"
	"slices"

	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// pairs holds Sᵢₗ with a lane for each pair of modes that is needed.
type pairs struct {
	System
	// mean is nil if S includes it.
	mean *mean
	// curvature has hᵢ + λ for each mode, and left and right have it for the two modes of
	// a lane. Gain is hᵢhₗ/right.
	curvature, left, right, gain []float64
	// rows and columns are two views of the same entries of S.
	rows, columns []vector
	// diagonal lists the lanes with i = l. It is nil if there are no others.
	diagonal []int
	// w is the W of labels. It and noise have further rows for their columns, if Rows is set.
	w, noise, extra, ones []float64
	scratch               vector
	// cross is E ȳx, and square is E ȳ², for each mode.
	cross, modeScratch vector
	square, gathered   []float64
}

func newPairs(e *kernel.Engine, u *steprule.Rule, s System, m *mean) *pairs {
	d := len(s.H)
	p := &pairs{System: s, mean: m, curvature: s.curvatures(), square: make([]float64, d), gathered: make([]float64, d)}
	kernel.Mul(s.Start, s.Start, p.square)
	var first []float64
	for i, y := range s.Start {
		for l := 0; l < i && s.Rows != nil; l++ {
			p.addLane(i, l)
			first = append(first, math.Sqrt2*y*s.Start[l])
		}
		p.addLane(i, i)
		first = append(first, y*y)
	}
	n := len(first)
	if s.Rows != nil {
		order := d
		if m != nil {
			order += len(m.h) / d
		}
		for i := range order {
			p.diagonal = append(p.diagonal, i*(i+3)/2)
		}
		if n = p.diagonal[order-1] + 1; n > minSpanLanes {
			p.Rows = newSpan(e, s.Rows, p.diagonal, s.Held).apply
		}
	} else {
		p.ones = slices.Repeat([]float64{1}, d)
	}
	p.noise, p.extra, p.scratch = kernel.Aligned(n), kernel.Aligned(len(first)), atRest(u, first)
	if m != nil {
		p.w = kernel.Aligned(n)
	}
	p.columns = make([]vector, len(u.B))
	for _, entry := range atRest(u, first) {
		row := atRest(u, entry)
		p.rows = append(p.rows, row)
		for j := range row {
			p.columns[j] = append(p.columns[j], row[j])
		}
	}
	if s.Averaged {
		p.cross, p.modeScratch = atRest(u, p.square), atRest(u, p.square)
	}
	return p
}

func (p *pairs) addLane(i, l int) {
	p.left, p.right = append(p.left, p.curvature[i]), append(p.right, p.curvature[l])
	p.gain = append(p.gain, p.H[i]*(p.H[l]/p.curvature[l]))
}

// own returns the lanes with i = l, until the next call.
func (p *pairs) own(row []float64) []float64 {
	if p.diagonal == nil {
		return row
	}
	for i := range p.gathered {
		p.gathered[i] = row[p.diagonal[i]]
	}
	return p.gathered
}

// outputs returns W.
func (p *pairs) outputs() []float64 {
	if p.mean == nil {
		return p.rows[0][0]
	}
	copy(p.w, p.rows[0][0])
	d, means := len(p.H), p.mean.fromLeast(p.mean.x[0])
	if p.Rows == nil {
		kernel.Mul(means, means, p.gathered)
		kernel.Axpy(1, p.gathered, p.w)
		return p.w
	}
	for column, lane := range p.diagonal[d:] {
		y := means[column*d:][:d]
		for i, at := range p.diagonal[:d] {
			kernel.Axpy(math.Sqrt2*y[i], y[:i], p.w[at-i:])
			p.w[at] += y[i] * y[i]
		}
		kernel.Scale(math.Sqrt2, y, p.w[lane-column-d:])
		p.w[lane] = 1
	}
	return p.w
}

// setNoise sets the noise to gain·Qᵢₗ.
func (p *pairs) setNoise() {
	switch w := p.outputs(); {
	case p.Rows != nil:
		p.Rows(p.noise, w)
		for _, lane := range p.diagonal {
			p.noise[lane] += p.Label
		}
	case p.Closure != nil:
		p.Closure(p.noise, w)
		kernel.Axpy(p.Label, p.ones, p.noise)
	default:
		kernel.Scale(p.Own, w, p.noise)
		kernel.Axpy(p.Isotropic*kernel.Dot(p.Counts, w)+p.Label, p.ones, p.noise)
	}
	kernel.Mul(p.gain, p.noise, p.noise)
}

func (p *pairs) step(u *steprule.Rule, w float64) {
	p.setNoise()
	for _, column := range p.columns {
		advance(column, u, p.left, nil, p.scratch)
	}
	for i, row := range p.rows {
		kernel.Scale(u.B[i], p.noise[:len(p.extra)], p.extra) // E xᵢ⁺eₗ
		advance(row, u, p.right, p.extra, p.scratch)
	}
	if !p.Averaged {
		return
	}
	keep := 1 - w
	advance(p.cross, u, p.curvature, nil, p.modeScratch)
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
		row.Flush(tiny)
	}
	p.cross.Flush(tiny)
	vector{p.square}.Flush(tiny)
}
