package certificate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/optcert/optcert/pkg/certificate/internal/exact"
)

var (
	// ErrRejected is wrapped by the error for a certificate that does not prove
	// its claim. The claim itself may still be true.
	ErrRejected = errors.New("certificate rejected")
	// ErrTooLarge is wrapped by the error for a certificate that is past a limit.
	// It is neither accepted nor shown wrong.
	ErrTooLarge = errors.New("the certificate is too large to check")
	// ErrData is wrapped by the error for a certificate whose data is missing, or
	// is not the data that it names. It is neither accepted nor shown wrong.
	ErrData = errors.New("the certificate cannot be checked")
)

func reject(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRejected, fmt.Sprintf(format, args...))
}

func tooLarge(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrTooLarge, fmt.Sprintf(format, args...))
}

// Check returns nil if c proves everything that it claims. Any other result
// wraps [ErrRejected], [ErrTooLarge] or [ErrData], or is the context's error.
func Check(ctx context.Context, c *Certificate) error { return Checker{}.Check(ctx, c) }

// Checker is [Check] with settings. The verdict does not depend on them.
type Checker struct {
	// Threads limits the threads of the exact arithmetic. Zero or less means all cores.
	Threads int
	// Afford, if not nil, is asked before a proof by [Modes] is checked whether so many
	// more float64 values fit in memory. Its error is returned within [ErrTooLarge].
	Afford func(numbers float64, what string) error
}

// Check is the function [Check].
func (k Checker) Check(ctx context.Context, c *Certificate) error {
	kind, err := c.validate()
	if err != nil {
		return err
	}
	if len(c.Problem.Scales) > 0 { // Its proofs are checked in float64, with bounds on the rounding.
		return k.checkModes(ctx, c)
	}
	err = exact.Run(ctx, kind.allowance(c), k.Threads, func(w *exact.Workspace) error { return kind.check(w, c) })
	if errors.Is(err, exact.ErrExhausted) {
		return tooLarge("its numbers span so many orders of magnitude, or its inequality is so nearly singular, " +
			"that deciding it would take far more time or memory than its size allows")
	}
	return err
}

// A lossKind is one kind of loss's part of the checker.
type lossKind interface {
	// validate checks every size and range that check relies on, and refuses every
	// key that check would ignore. The header, the gap and the optimizer are valid.
	validate(c *Certificate) error
	// allowance limits the work of check.
	allowance(c *Certificate) exact.Allowance
	// check decides all of c's claims.
	check(w *exact.Workspace, c *Certificate) error
}

// commonKeys are the keys of every certificate.
const commonKeys = "format version gap problem proof"

// validate returns the kind of loss of a well-formed certificate.
func (c *Certificate) validate() (lossKind, error) {
	if c == nil {
		return nil, reject("there is no certificate")
	}
	if err := checkHeader(c.Format, float64(c.Version)); err != nil {
		return nil, reject("%v", err)
	}
	if !(0 < c.Gap && c.Gap <= 1) {
		return nil, reject("gap is %v; it must be above 0 and at most 1", c.Gap)
	}
	if err := cmp.Or(c.checkVersion1(), c.Problem.Optimizer.validate()); err != nil {
		return nil, err
	}
	kind, known := map[string]lossKind{Isotropic: spectrumLoss{}, Rows: rowsLoss{}, Additive: classLoss{}}[c.Problem.Noise]
	if !known {
		return nil, reject("noise is %.40q; it must be %q, %q or %q", c.Problem.Noise, Isotropic, Rows, Additive)
	}
	return kind, kind.validate(c)
}

// allow is the allowance for a certificate that holds so many numbers, in blocks of
// the given order, where each number meets about depth others. It is well above what
// ordinary numbers need, and keeps a small file cheap.
func allow(numbers int64, order, depth int) exact.Allowance {
	const (
		freeWork       = 1 << 28 // about a second
		workPerMeeting = 2048
		wordsPerBlock  = 1 << 24 // 128 MB
	)
	return exact.Allowance{Work: freeWork + workPerMeeting*numbers*int64(depth+32), Widest: wordsPerBlock / (order * order)}
}

// proofNumbers is about how many numbers c's proofs hold.
func (c *Certificate) proofNumbers(blocks, order int) int64 {
	numbers := int64(blocks) * int64(2*order*order+2)
	if c.Risk != nil {
		return 2 * numbers
	}
	return numbers
}

// lyapunov is the block's Tᵀ(P + PLow)T, of the given order.
func (b Block) lyapunov(w *exact.Workspace, order int) exact.Matrix {
	return w.Congruence(w.Load(order, order, b.Basis), b.core(w, order))
}

// gain is inputᵀ·lyapunov·input, without forming the larger matrix.
func (b Block) gain(w *exact.Workspace, input exact.Matrix) exact.Matrix {
	order := input.Rows()
	return w.Congruence(w.Mul(w.Load(order, order, b.Basis), input), b.core(w, order))
}

// core is the block's P + PLow.
func (b Block) core(w *exact.Workspace, order int) exact.Matrix {
	p := w.Load(order, order, b.P)
	if len(b.PLow) == 0 {
		return p
	}
	return w.Add(p, w.Load(order, order, b.PLow))
}
