package certificate

import (
	"context"
	"errors"
	"fmt"
)

var (
	// ErrRejected is wrapped by the error for a certificate that does not prove
	// its claim. The claim itself may still be true.
	ErrRejected = errors.New("certificate rejected")
	// ErrTooLarge is wrapped by the error for a certificate that is past a limit.
	// It is neither accepted nor shown wrong.
	ErrTooLarge = errors.New("the certificate is too large to check")
)

func reject(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRejected, fmt.Sprintf(format, args...))
}

// Check returns nil if c proves everything that it claims. Any other result
// wraps [ErrRejected] or [ErrTooLarge], or is the context's error.
func Check(ctx context.Context, c *Certificate) error {
	if err := c.validate(); err != nil {
		return err
	}
	work, widest := c.allowance()
	w := newWorkspace(ctx, work, widest)
	err := w.check(c)
	if stopped := w.meter.err(); stopped != nil {
		return stopped
	}
	return err
}

// A model checks one inequality for its problem. It returns tr(H·B̄ᵀPB̄), the
// growth of the Lyapunov function per unit of label noise, as a fraction.
type model func(*inequality) (trace, denominator matrix, err error)

func (w *workspace) check(c *Certificate) error {
	p := &c.Problem
	if p.Class != nil {
		return w.checkClass(c)
	}
	holds, err := w.model(p)
	if err != nil {
		return err
	}
	rho := w.sub(w.number(1), w.number(c.Gap))
	if _, _, err := holds(&inequality{claim: fmt.Sprint("gap ", c.Gap), problem: p, proof: &c.Proof, rho: rho}); err != nil {
		return err
	}
	r := c.Risk
	if r == nil {
		return nil
	}
	trace, denominator, err := holds(&inequality{claim: "the risk", problem: p, proof: &r.Proof, rho: w.number(1), withLoss: true})
	if err != nil {
		return err
	}
	if w.sub(w.scale(w.times(r.Bound, p.Batch), denominator), w.scale(w.number(r.LabelNoise), trace)).sign() < 0 {
		return reject("the risk bound %v is below what its proof gives", r.Bound)
	}
	return nil
}

func (w *workspace) model(p *Problem) (model, error) {
	if p.Noise == Rows {
		return w.rows(p)
	}
	return w.isotropic, nil
}

// lyapunov is a block's Tᵀ(P + PLow)T, of the given order.
func (w *workspace) lyapunov(b Block, order int) matrix {
	return w.congruence(w.load(order, order, b.Basis), w.core(b, order))
}

// core is a block's P + PLow.
func (w *workspace) core(b Block, order int) matrix {
	p := w.load(order, order, b.P)
	if len(b.PLow) == 0 {
		return p
	}
	return w.add(p, w.load(order, order, b.PLow))
}
