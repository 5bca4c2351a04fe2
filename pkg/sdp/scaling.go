package sdp

import (
	"math"

	"github.com/optcert/optcert/internal/numeric/valid"
)

// Scaling gives units in which a problem's coefficients are of one size: with
// D = diag(Rows), the largest magnitude in each Vars[i]·DFᵢD is 1, and that in
// each row is near 1.
type Scaling struct {
	// Rows holds the diagonal of D, by block.
	Rows [][]float64
	// Vars holds a factor for each variable.
	Vars []float64
	// Constant is the largest magnitude in DF₀D, and Cost that among Vars[i]·cᵢ.
	Constant, Cost float64
}

// Equilibrate computes a scaling by Ruiz's iteration. It is nil for an invalid problem.
func (p *Problem) Equilibrate() *Scaling {
	if p.Validate() != nil {
		return nil
	}
	s := &Scaling{Rows: make([][]float64, len(p.Blocks)), Vars: make([]float64, len(p.C))}
	var total, widest int
	for k := range p.Blocks {
		total += p.Blocks[k].Size
		widest = max(widest, p.Blocks[k].Size)
	}
	rows := make([]float64, total)
	for i := range rows {
		rows[i] = 1
	}
	for k := range p.Blocks {
		n := p.Blocks[k].Size
		s.Rows[k], rows = rows[:n:n], rows[n:]
	}
	largest := make([]float64, widest)
	s.scaleVars(p)
	for pass := 0; pass < 10 && s.scaleRows(p, largest); pass++ {
		s.scaleVars(p)
	}
	for k := range p.Blocks {
		s.Constant = max(s.Constant, scaledMax(p.Blocks[k].Constant, s.Rows[k]))
	}
	for i, c := range p.C {
		s.Cost = max(s.Cost, math.Abs(c)*s.Vars[i])
	}
	return s
}

func (s *Scaling) scaleVars(p *Problem) {
	clear(s.Vars)
	for k := range p.Blocks {
		for _, t := range p.Blocks[k].Terms {
			s.Vars[t.Var] = max(s.Vars[t.Var], scaledMax(t.Entries, s.Rows[k]))
		}
	}
	for i, v := range s.Vars {
		if s.Vars[i] = 1 / v; !valid.Finite(s.Vars[i]) {
			s.Vars[i] = 1
		}
	}
}

// scaleRows raises the rows whose entries are all small, and reports whether there were any.
func (s *Scaling) scaleRows(p *Problem, largest []float64) (changed bool) {
	for k := range p.Blocks {
		d := s.Rows[k]
		clear(largest[:len(d)])
		for _, t := range p.Blocks[k].Terms {
			scale := s.Vars[t.Var]
			for _, e := range t.Entries {
				v := math.Abs(e.Value) * scale * d[e.Row] * d[e.Col]
				if v > largest[e.Row] {
					largest[e.Row] = v
				}
				if v > largest[e.Col] {
					largest[e.Col] = v
				}
			}
		}
		for i := range d {
			if v := largest[i]; v > 1e-300 && v < 0.1 {
				d[i] /= math.Sqrt(v)
				changed = true
			}
		}
	}
	return changed
}

func scaledMax(entries []Entry, d []float64) float64 {
	var largest float64
	for _, e := range entries {
		if v := math.Abs(e.Value) * d[e.Row] * d[e.Col]; v > largest {
			largest = v
		}
	}
	return largest
}
