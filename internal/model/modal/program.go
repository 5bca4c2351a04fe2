package modal

import (
	"fmt"
	"slices"

	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/sdp"
)

// program is the theorem's inequality around an anchor:
//
//	maximise t subject to  Sᵢ ⪰ t·I,  tr Sᵢ ≤ 2·order  (each mode),  τ − trace of the noise ≥ t,
//
// where Sᵢ and the last row are scaled to be I and 1 at the anchor. The bound on tr Sᵢ keeps
// the modes that do not limit the rate from wandering far off. If the noise's trace has a term
// in max W, that is fixed a little above the anchor's, and each mode has a row for it. The
// variables are each mode's own, then one for each open multiplier, then t.
type program struct {
	*layout
	blocks []block
	// whiten maps the program's global variables to changes in the multipliers.
	whiten dd.Matrix
}

// solveProgram has the backend solve the program, and returns its solution as a proof.
func (l *loop) solveProgram(at *anchor) (certificate.Proof, error) {
	p, err := l.newProgram(at)
	if err != nil {
		return certificate.Proof{}, err
	}
	problem := p.problem()
	// Any positive margin is a proof, and the best is at least 1, so two digits are plenty.
	result, err := l.options.Backend.Solve(l.ctx, problem, sdp.Settings{Tol: 1e-2, Threads: l.options.Threads})
	if err != nil {
		return certificate.Proof{}, err
	}
	if result == nil || len(result.X) != len(problem.C) || result.Status != sdp.Optimal && result.Status != sdp.Inaccurate {
		return certificate.Proof{}, fmt.Errorf("backend %s did not solve the program", l.options.Backend.Name())
	}
	return p.proof(result.X), nil
}

func (l *loop) newProgram(at *anchor) (*program, error) {
	blocks, w := make([]block, len(l.values)), make(dd.Vector, len(l.values))
	err := l.eachChunk(func(from, to int) (err error) {
		f := newRiccati(l.system)
		for i := from; i < to && err == nil; i++ {
			w[i], err = l.solveMode(at, i, f)
			blocks[i].frame = f.clone()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	p := &program{layout: l.newLayout(at, w), blocks: blocks}
	if !(p.tauSlack.Hi > 0) {
		return nil, errInfeasible
	}
	err = l.eachChunk(func(from, to int) error {
		s := p.newAssembler()
		for i := from; i < to; i++ {
			if err := s.assemble(i, &blocks[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && !p.whitenGlobals() {
		err = errConditioning
	}
	return p, err
}

// newLayout gives the linear rows what τ has to spare, when each mode has the given w = h·W.
func (l *loop) newLayout(at *anchor, w dd.Vector) *layout {
	trace, peak := l.noiseTrace(w)
	p := &layout{loop: l, at: at, tauSlack: dd.Of(at.x[tau]).Sub(trace), k: l.transfer.K, order: l.transfer.K}
	if l.byPeak.Hi > 0 && p.usesTau() {
		p.tauSlack = p.tauSlack.Scale(0.5)
		p.peak = peak.Add(p.tauSlack.Div(l.byPeak))
	}
	for multiplier, open := range l.open {
		if open {
			p.multipliers = append(p.multipliers, multiplier)
		}
		if open && multiplier != nu {
			p.order++
		}
	}
	p.packed = p.order * (p.order + 1) / 2
	return p
}

// usesTau reports whether the claim depends on τ.
func (p *layout) usesTau() bool { return p.shared.Hi > 0 || p.at.loss > 0 }

// signed is the place of λ₃ among the multipliers if it needs a row to stay positive, and
// otherwise −1. The slack's diagonal keeps a multiplier positive, unless ν can stand in for it.
func (p *layout) signed() int {
	if !p.open[nu] {
		return -1
	}
	return slices.Index(p.multipliers, lambda3)
}

// whitenGlobals finds combinations of the multipliers whose effects are orthonormal.
func (p *program) whitenGlobals() bool {
	n := len(p.multipliers)
	gram, row := dd.NewMatrix(n, n), make(dd.Vector, n)
	for _, b := range p.blocks {
		for i, d := range b.global {
			row[i] = row[i].Add(d[p.packed+traceRow])
			for j := i; j < n; j++ {
				gram.Set(i, j, gram.At(i, j).Add(d[:p.packed].Dot(b.global[j])).Add(d[p.packed+peakRow].Mul(b.global[j][p.packed+peakRow])))
			}
		}
	}
	for i := range n {
		gram.Row(i).AddScaled(row[i], row)
	}
	if j := p.signed(); j >= 0 {
		gram.Set(j, j, gram.At(j, j).Add(dd.Of(1/square(p.at.x[lambda3]))))
	}
	if !gram.Cholesky() {
		return false
	}
	p.whiten = dd.NewMatrix(n, n)
	p.whiten.SetIdentity()
	p.whiten.DivideRight(gram)
	return true
}

// problem rounds the program to float64.
func (p *program) problem() *sdp.Problem {
	modes, unknowns, globals := len(p.blocks), p.k*(p.k+1)/2, len(p.multipliers)
	margin := modes*unknowns + globals
	problem := &sdp.Problem{C: make([]float64, margin+1), Blocks: make([]sdp.Block, modes+1)}
	problem.C[margin] = -1

	// Linear row 0 is τ's. Then each mode has the bound on its trace, and perhaps on its W.
	perMode := 1
	if p.peak.Hi > 0 {
		perMode = 2
	}
	rows := sdp.Block{Size: 1 + perMode*modes, Diagonal: true, Constant: []sdp.Entry{{Value: -1}}, Terms: make([]sdp.Term, margin+1)}
	for v := range rows.Terms {
		rows.Terms[v] = sdp.Term{Var: v, Entries: make([]sdp.Entry, 1, 1+perMode)}
	}
	rows.Terms[margin].Entries[0].Value = -1
	minusI := make([]sdp.Entry, p.order)
	for j := range minusI {
		minusI[j] = sdp.Entry{Row: j, Col: j, Value: -1}
	}

	addRows := func(entries *[]sdp.Entry, row int, values ...float64) {
		for j, value := range values[:perMode] {
			*entries = append(*entries, sdp.Entry{Row: row + j, Col: row + j, Value: value})
		}
	}

	mixed, tauRow := make(direction, p.packed+linearRows), make(dd.Vector, margin)
	for i, b := range p.blocks {
		terms, row := make([]sdp.Term, 0, unknowns+globals+1), 1+perMode*i
		add := func(v int, d direction) {
			entries, trace := p.entries(d)
			terms = append(terms, sdp.Term{Var: v, Entries: entries})
			tauRow[v] = tauRow[v].Add(d[p.packed+traceRow])
			addRows(&rows.Terms[v].Entries, row, -trace, d[p.packed+peakRow].Hi)
		}
		for j, d := range b.local {
			add(i*unknowns+j, d)
		}
		for j := range globals {
			clear(mixed)
			for l, d := range b.global[:j+1] {
				mixed.AddScaled(p.whiten.At(l, j), d[:len(mixed)])
			}
			add(modes*unknowns+j, mixed)
		}
		problem.Blocks[i] = sdp.Block{Size: p.order, Constant: minusI, Terms: append(terms, sdp.Term{Var: margin, Entries: minusI})}
		addRows(&rows.Constant, row, -float64(p.order), -1)
	}
	for v, x := range tauRow {
		rows.Terms[v].Entries[0].Value = x.Hi
	}
	if j := p.signed(); j >= 0 { // λ₃ keeps at least half of its value at the anchor.
		for g := j; g < globals; g++ {
			term := &rows.Terms[modes*unknowns+g]
			term.Entries = append(term.Entries, sdp.Entry{Row: rows.Size, Col: rows.Size, Value: p.whiten.At(j, g).Hi / p.at.x[lambda3]})
		}
		rows.Constant = append(rows.Constant, sdp.Entry{Row: rows.Size, Col: rows.Size, Value: -0.5})
		rows.Size++
	}
	problem.Blocks[modes] = rows
	return problem
}

func (p *program) entries(d direction) (entries []sdp.Entry, trace float64) {
	entries = make([]sdp.Entry, 0, p.packed)
	for i := range p.order {
		trace += d[len(entries)].Hi
		for j := i; j < p.order; j++ {
			entries = append(entries, sdp.Entry{Row: i, Col: j, Value: d[len(entries)].Hi})
		}
	}
	return entries, trace
}

// proof maps a solution back. The multipliers are rounded first and P follows
// them, because the slack can be thinner than their last digit.
func (p *program) proof(x []float64) certificate.Proof {
	unknowns := p.k * (p.k + 1) / 2
	proof := certificate.Proof{Blocks: newBlocks(len(p.blocks), p.k, p.at.step)}
	globals := dd.VectorOf(x[len(p.blocks)*unknowns : len(x)-1])
	var changes dd.Vector
	var after point
	for j, l := range p.multipliers {
		after[l] = p.whiten.Row(j).Dot(globals).Add(dd.Of(p.at.x[l])).Hi
		changes = append(changes, dd.Sum(after[l], -p.at.x[l]))
	}
	proof.Multipliers, proof.Nu = [3]float64(after[:nu]), after[nu]
	if p.set && p.usesTau() {
		proof.Tau = p.at.x[tau]
	}
	change := make(dd.Vector, unknowns)
	for i, b := range p.blocks {
		clear(change)
		for j, d := range b.local {
			change.AddScaled(dd.Of(x[i*unknowns+j]), d[p.packed+linearRows:])
		}
		for l, d := range b.global {
			change.AddScaled(changes[l], d[p.packed+linearRows:])
		}
		f := b.frame
		f.eachEntry(func(index, u, v int) {
			entry := f.p.At(u, v).Add(change[index])
			f.p.Set(u, v, entry)
			f.p.Set(v, u, entry)
		})
		f.store(proof.Blocks[i])
	}
	return proof
}
