package modal

import (
	"fmt"
	"math"

	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/sdp"
)

// program is the theorem's inequality around an anchor:
//
//	maximise t subject to  Sᵢ ⪰ t·I,  tr Sᵢ ≤ 2·order  (each mode),  τ − Σ n·w ≥ t,
//
// where Sᵢ and the last row are scaled to be I and 1 at the anchor. The bound on the
// trace keeps the modes that do not limit the rate from wandering far off. The
// variables are each mode's own, then one for each open multiplier, then t.
type program struct {
	*assembler
	blocks []block
	// whiten maps the program's global variables to changes in the multipliers.
	whiten dd.Matrix
}

// solveProgram has the backend solve the program, and returns its solution as a proof, with its τ.
func (l *loop) solveProgram(at *anchor) (certificate.Proof, float64, error) {
	p, err := l.newProgram(at)
	if err != nil {
		return certificate.Proof{}, 0, err
	}
	problem := p.problem()
	// Any positive margin is a proof, and the best is at least 1, so two digits are plenty.
	result, err := l.options.Backend.Solve(l.ctx, problem, sdp.Settings{Tol: 1e-2, Threads: l.options.Threads})
	if err != nil {
		return certificate.Proof{}, 0, err
	}
	if result == nil || len(result.X) != len(problem.C) || result.Status != sdp.Optimal && result.Status != sdp.Inaccurate {
		return certificate.Proof{}, 0, fmt.Errorf("backend %s did not solve the program", l.options.Backend.Name())
	}
	return p.proof(result.X), math.Nextafter(p.tau.Hi, math.Inf(1)), nil
}

func (l *loop) newProgram(at *anchor) (*program, error) {
	blocks := make([]block, len(l.values))
	err := l.eachChunk(func(from, to int) error {
		f := newRiccati(l.Optimizer)
		for i := from; i < to; i++ {
			if err := f.solve(l.equation(at, i)); err != nil {
				return err
			}
			blocks[i].frame = f.clone()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var total dd.Float
	for i, b := range blocks {
		total = total.Add(b.frame.p.Form(b.frame.b).Scale(l.values[i]).Scale(l.counts[i]))
	}
	// Half of what τ has to spare goes to the row, and half to the modes.
	spare := dd.Of(at.tau).Sub(total).Scale(0.5)
	if !(spare.Hi > 0) {
		return nil, errInfeasible
	}
	p := &program{assembler: l.newAssembler(at, total.Add(spare), spare), blocks: blocks}
	err = l.eachChunk(func(from, to int) error {
		s := l.newAssembler(at, p.tau, spare)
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

// whitenGlobals finds combinations of the multipliers whose effects are orthonormal.
func (p *program) whitenGlobals() bool {
	n := p.order - p.k
	gram, row := dd.NewMatrix(n, n), make(dd.Vector, n)
	for _, b := range p.blocks {
		for i, d := range b.global {
			row[i] = row[i].Add(d[p.packed])
			for j := i; j < n; j++ {
				gram.Set(i, j, gram.At(i, j).Add(d[:p.packed].Dot(b.global[j])))
			}
		}
	}
	for i := range n {
		gram.Row(i).AddScaled(row[i], row)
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
	modes, unknowns, globals := len(p.blocks), p.k*(p.k+1)/2, p.order-p.k
	margin := modes*unknowns + globals
	problem := &sdp.Problem{C: make([]float64, margin+1), Blocks: make([]sdp.Block, modes+1)}
	problem.C[margin] = -1

	// Linear row 0 is τ's, and row 1 + i bounds the trace of mode i.
	rows := sdp.Block{Size: modes + 1, Diagonal: true, Constant: []sdp.Entry{{Value: -1}}, Terms: make([]sdp.Term, margin+1)}
	for v := range rows.Terms {
		rows.Terms[v] = sdp.Term{Var: v, Entries: make([]sdp.Entry, 1, 2)}
	}
	rows.Terms[margin].Entries[0].Value = -1
	minusI := make([]sdp.Entry, p.order)
	for j := range minusI {
		minusI[j] = sdp.Entry{Row: j, Col: j, Value: -1}
	}

	mixed, tauRow := make(direction, p.packed+1), make(dd.Vector, margin)
	for i, b := range p.blocks {
		terms := make([]sdp.Term, 0, unknowns+globals+1)
		add := func(v int, d direction) {
			entries, trace := p.entries(d)
			terms = append(terms, sdp.Term{Var: v, Entries: entries})
			tauRow[v] = tauRow[v].Add(d[p.packed])
			rows.Terms[v].Entries = append(rows.Terms[v].Entries, sdp.Entry{Row: 1 + i, Col: 1 + i, Value: -trace})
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
		rows.Constant = append(rows.Constant, sdp.Entry{Row: 1 + i, Col: 1 + i, Value: -float64(p.order)})
	}
	for v, x := range tauRow {
		rows.Terms[v].Entries[0].Value = x.Hi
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
	for l, c := range p.openChannels(nil, 1) {
		before := p.at.lambda[c.index]
		after := p.whiten.Row(l).Dot(globals).Add(dd.Of(before)).Hi
		proof.Multipliers[c.index], changes = after, append(changes, dd.Sum(after, -before))
	}
	change := make(dd.Vector, unknowns)
	for i, b := range p.blocks {
		clear(change)
		for j, d := range b.local {
			change.AddScaled(dd.Of(x[i*unknowns+j]), d[p.packed+1:])
		}
		for l, d := range b.global {
			change.AddScaled(changes[l], d[p.packed+1:])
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
