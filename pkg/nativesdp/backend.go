package nativesdp

import (
	"context"
	"math"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

// Backend is the native solver. Its zero value is ready, and safe for concurrent use.
type Backend struct{}

// Name returns "native".
func (Backend) Name() string { return "native" }

// Solve implements [sdp.Backend].
func (b Backend) Solve(ctx context.Context, p *sdp.Problem, settings sdp.Settings) (*sdp.Result, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	if err := p.Validate(); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := memory.Budget(settings.MaxMemory).Afford(answerSize(p), "its solution alone"); err != nil {
		return nil, err
	}
	reduced := presolve(p)
	s, err := newSolver(reduced.Problem, settings)
	if err != nil {
		return nil, err
	}
	defer s.engine.Close()
	s.began = began
	r, err := s.solve(ctx)
	if err != nil {
		return nil, err
	}
	r.Backend, r.Y, r.Slack = b.Name(), reduced.restore(r.Y), reduced.restore(r.Slack)
	return r, nil
}

// newSolver analyses the problem and allocates all that iterations need. The caller closes its engine.
func newSolver(p *sdp.Problem, settings sdp.Settings) (*solver, error) {
	budget := memory.Budget(settings.MaxMemory)
	// This lower bound refuses a problem before its structure is analysed.
	if err := budget.Afford(4*answerSize(p), "its blocks alone"); err != nil {
		return nil, err
	}
	b := newBuilder(p)
	l := b.layout()
	if float64(b.totalWork)+l.size < threadedWork {
		settings.Threads = 1
	}
	engine := kernel.New(settings.Threads)
	// Beside the iterate's matrices, there are the best iterate, the final check and its own S.
	matrices, scratch := b.matrixSize(), b.mainScratch+engine.Threads()*b.scratch
	if err := budget.Afford(float64(matrices+scratch)+2.5*answerSize(p)+l.size, "its blocks and Schur matrix"); err != nil {
		return nil, err
	}
	schurSize := aligned(l.storage())
	space := make([]float64, schurSize+matrices)
	s := &solver{problem: p, settings: settings, scaling: p.Equilibrate(), position: l.position, engine: engine}
	s.best.error = math.Inf(1)
	s.schur = newSchur(l, cut(&space, schurSize))
	s.cones = b.finish(l, engine, space)
	v := &s.buffers
	for _, vector := range []*[]float64{
		&s.c, &s.x, &s.dx, &s.traces, &s.best.x, &v.centre, &v.affine, &v.secondOrder, &v.defect, &v.gradient, &v.search, &v.image,
	} {
		*vector = b.floats.take(len(p.C))
	}
	for i, at := range l.position {
		s.c[at] = p.C[i]
	}
	s.costSize, s.constantSize = 1+floats.Norm(p.C, math.Inf(1)), 1
	for _, block := range p.Blocks {
		s.order += float64(block.Size)
		for _, e := range block.Constant {
			s.constantSize = max(s.constantSize, 1+math.Abs(e.Value))
		}
	}
	return s, nil
}

// answerSize is how many numbers S and Y hold at their declared sizes.
func answerSize(p *sdp.Problem) float64 {
	var size float64
	for k := range p.Blocks {
		size += p.Blocks[k].Elements()
	}
	return 2 * size
}
