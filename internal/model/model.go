// Package model is the contract between pkg/certify and the kinds of loss.
//
// A [Loss] owns all that is particular to its kind: which cases it admits, how
// it finds a rate, what it claims, how slow a run can be, and the words for it.
// It never decides that a proof holds. Only pkg/certify runs the checker, and no
// [Verdict] here says "certified".
//
// Package quadratic is the Loss of a spectrum or of data, over the noise models
// modal, rows and shuffled. Package smooth is the Loss of a class of functions.
package model

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/sdp"
)

// ErrOutOfReach means that the problem is too large for what was asked.
var ErrOutOfReach = errors.New("the problem is too large for a proof")

// OutOfReach is a reason, other than size, why there is no proof. It matches [ErrOutOfReach].
type OutOfReach string

func (e OutOfReach) Error() string { return string(e) }
func (OutOfReach) Unwrap() error   { return ErrOutOfReach }

// Case is a validated setting of the optimizer, the batch and the uncertainty.
type Case struct {
	// Optimizer has the weight decay folded in, as A + WeightDecay·BC in float64,
	// so a search needs no more of it. Plain is without, as a certificate states it.
	Optimizer, Plain control.Realization
	WeightDecay      float64
	// Batch is between 1 and the number of samples.
	Batch    int
	Sampling sampling.Kind
	DropLast bool
	// Delta1 and Delta2 bound the Jacobian (I + M)J(I + N)ᵀ: ‖M‖ ≤ δ₁/2 and ‖N‖ ≤ δ₂.
	Delta1, Delta2 float64
	// FirstOrder replaces that set by the model of Theorem 3 as printed.
	FirstOrder bool
	// RangeOnly keeps N from the directions of zero curvature.
	RangeOnly bool
	// LabelNoise and Sensitivity ask for a second bound, beside the rate.
	LabelNoise  float64
	Sensitivity bool
}

// Uncertain reports whether the Jacobian is perturbed.
func (c Case) Uncertain() bool { return c.Delta1 > 0 || c.Delta2 > 0 }

// Nominal is the same case with a fixed Jacobian.
func (c Case) Nominal() Case {
	c.Delta1, c.Delta2 = 0, 0
	return c
}

// Scaled is the same case with every gradient multiplied by factor, weight decay apart.
func (c Case) Scaled(factor float64) Case {
	c.Optimizer.B = floats.ScaleTo(make([]float64, len(c.Optimizer.B)), factor, c.Optimizer.B)
	return c
}

// Extremes are the least and the greatest factor by which a constant perturbation scales every curvature.
func (c Case) Extremes() (least, most float64) {
	if c.FirstOrder {
		return 1 - c.Delta1 - 2*c.Delta2, 1 + c.Delta1 + 2*c.Delta2
	}
	shrink, stretch := max(1-c.Delta1/2, 0)*max(1-c.Delta2, 0), (1+c.Delta1/2)*(1+c.Delta2)
	return shrink * shrink, stretch * stretch
}

// Gain is about the step that a unit gradient causes.
func (c Case) Gain() float64 { return floats.Norm(c.Optimizer.B, 2) * floats.Norm(c.Optimizer.C, 2) }

// Options are the settings of a search, with defaults filled in.
type Options struct {
	// Tol is the accuracy wanted, relative to the gap.
	Tol     float64
	Backend sdp.Backend
	// ForceSDP sends Theorems 1 and 2 through the backend too.
	ForceSDP bool
	// Prove says that a proof was asked for, so that it may take minutes.
	Prove bool
	// Threads limits the threads used. Zero means all cores.
	Threads int

	// Final says that the gap is the answer, and not one of a search's many, so that it may take a second.
	Final bool
	// Floor, if positive, says that only a larger gap matters, and nothing else of an
	// [Estimate]. Locate may then return 0 for any other, at about the cost of Reaches.
	Floor float64
	// Relax lets a costly model answer with a cheap bound above its gap or below its risk, or with a rougher measurement.
	// Cuts holds values of [Estimate.Cut], each of which makes those bounds tight near its own case.
	Relax bool
	Cuts  []any
}

// Estimate is a gap that was computed but not proved.
type Estimate struct {
	// Gap is 1 − ρ for the smallest ρ of the theorem. With δ = 0 it is negative
	// when the model diverges. With δ > 0 it is 0 when there is no ρ < 1.
	Gap float64
	// Limit is the eigenvalue of the mode that limits the rate.
	Limit float64
	// StdErr is the standard error of a gap that was measured from runs, and otherwise 0.
	StdErr float64
	// Retreat is the least share below Gap at which a proof can succeed.
	Retreat float64
	// Heuristic says that the search may have missed a larger gap of the same inequality.
	Heuristic bool
	// Hint is whatever the model wants back in Propose.
	Hint any
	// Cut is for [Options.Cuts]. It is nil if the model has no relaxation.
	Cut any
}

// Accept reports whether the checker accepts proof for the claimed value.
type Accept func(claim float64, proof certificate.Proof) bool

// Model is the search for a rate and its proof. It is immutable and safe for concurrent use.
type Model interface {
	// Locate computes the gap to the relative accuracy o.Tol.
	Locate(ctx context.Context, c Case, o Options) (Estimate, error)
	// Reaches reports whether the gap exceeds the given one, which is at least 0.
	// It is cheaper than Locate.
	Reaches(ctx context.Context, c Case, gap float64, o Options) (bool, error)
	// Propose tries to prove gap, a little below at.Gap, where at comes from
	// Locate. An error other than ErrOutOfReach or the context's is a failed
	// probe, after which the caller tries a smaller gap.
	Propose(ctx context.Context, c Case, at Estimate, gap float64, o Options) (certificate.Proof, error)
	// Risk returns the steady-state risk of a stable case under label noise of
	// variance 1. With δ = 0 it is exact and accept is not called. With δ > 0 it
	// is a minimised bound that accept has accepted.
	Risk(ctx context.Context, c Case, o Options, accept Accept) (float64, error)
}

// EdgeFinder is a [Model] with a quicker way to its largest stable learning rate than bisection.
type EdgeFinder interface {
	// MaxLR returns the factor on the learning rate at which the gap first falls
	// to 0, from below, or 0 to leave the edge to bisection.
	MaxLR(ctx context.Context, c Case, o Options) (float64, error)
}

// RiskJudge is a [Model] that can compare its risk with a bound more cheaply than it computes it.
type RiskJudge interface {
	// RiskBelow may also return a cut, as [Estimate.Cut] is for a gap.
	RiskBelow(ctx context.Context, c Case, bound float64, o Options) (below bool, cut any)
}

// Costed is a [Model] whose rates can take so long that a search should ask for fewer digits.
type Costed interface{ Costly(c Case) bool }

// Locating returns the options for locating a gap, which gets a small share of
// the tolerance. The rest is the slack that a proof needs.
func (o Options) Locating() Options {
	o.Tol /= 16
	return o
}

// With is the same case for another optimizer, which is given without the weight decay.
func (c Case) With(plain control.Realization) Case {
	c.Optimizer, c.Plain = plain, plain
	if c.WeightDecay != 0 {
		k := plain.Order()
		c.Optimizer.A = slices.Clone(plain.A)
		for i, b := range plain.B {
			floats.AddScaled(c.Optimizer.A[i*k:(i+1)*k], c.WeightDecay*b, plain.C)
		}
	}
	return c
}
