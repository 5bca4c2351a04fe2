package certify

import (
	"context"
	"sync/atomic"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/sdp"
)

// Programs are a result with the semidefinite programs behind it, exactly as the
// backend was given them. [sdp.WriteFile] saves one for any other solver.
//
// Each is the theorem's inequality, rescaled around an approximate solution. Its
// last variable is a margin t and its cost is −t, so the inequality holds
// strictly when the optimal cost is negative.
type Programs struct {
	*Result
	// RateProgram is the inequality at Gap, or if Undecided, the last that was
	// tried. It is nil if there was nothing to prove, or the problem is too large.
	RateProgram *sdp.Problem
	// RiskProgram is the inequality behind the certificate's bound on the risk or the sensitivity, or nil without one.
	RiskProgram *sdp.Problem
}

// Export is [Rate] with [MethodSDP], and keeps the programs that it solves.
func Export(ctx context.Context, p Problem, s Settings) (*Programs, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	if s.Method == MethodEstimate {
		return nil, fault.Input("method estimate solves no semidefinite program, so there is none to export; choose auto or sdp")
	}
	if s.Backend == nil {
		s.Backend = nativesdp.Backend{}
	}
	spy := &recorder{Backend: s.Backend}
	s.Backend, s.Method = spy, MethodSDP
	r, err := Rate(ctx, p, s)
	if err != nil {
		return nil, err
	}
	last := spy.last.Swap(nil)
	if p.LabelNoise == 0 && !p.Sensitivity || last == nil {
		return &Programs{Result: r, RateProgram: last}, nil
	}
	// The risk is bounded after the rate, so its programs came last.
	out := &Programs{Result: r}
	if r.Certificate != nil && (r.Certificate.Risk != nil || r.Certificate.Sensitivity != nil) {
		out.RiskProgram = last
	}
	p.LabelNoise, p.Sensitivity = 0, false
	if _, err := Rate(ctx, p, s); err != nil {
		return nil, err
	}
	out.RateProgram = spy.last.Load()
	return out, nil
}

// recorder is a backend that remembers its last problem.
type recorder struct {
	sdp.Backend
	last atomic.Pointer[sdp.Problem]
}

func (r *recorder) Solve(ctx context.Context, p *sdp.Problem, s sdp.Settings) (*sdp.Result, error) {
	r.last.Store(p)
	return r.Backend.Solve(ctx, p, s)
}
