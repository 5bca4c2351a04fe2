package stability

import (
	"math"

	"github.com/optcert/optcert/pkg/comparison"
)

// Class says which kind of Lyapunov function a system has.
type Class string

// The classes. The zero value is none of them.
const (
	// NSS covers noise of any size (Definition 3.6).
	NSS Class = "NSS"
	// ScNSS covers covariances below a limit (Definition 3.7).
	ScNSS Class = "scNSS"
	// INSS covers noise of finite total energy (Definition 3.8).
	INSS Class = "iNSS"
	// NoCertificate means that no theorem applies. It does not mean unstable.
	NoCertificate Class = "no-certificate"
)

// Inequality is eq. 8: ℒV ≤ −α(V) + γ(s) wherever s = ‖ΣΣᵀ‖ is below Limit.
//
// Its methods give what follows from it by Dynkin's formula, for a path that
// starts at V = start under any Σ(t) with ‖ΣΣᵀ‖ ≤ s. Where nothing follows they
// return +Inf, or 1 for a probability.
type Inequality struct {
	Alpha, Gamma comparison.Func
	// Limit is the end d of γ's domain. Zero means that it has none.
	Limit float64
}

// Class returns the class of a size function that satisfies the inequality.
func (q Inequality) Class() Class {
	switch alpha := q.Alpha.Class(); {
	case q.Gamma.Class() < comparison.K:
		return NoCertificate
	case alpha == comparison.KInfinity && q.Limit == 0:
		return NSS
	case alpha >= comparison.K:
		return ScNSS
	case alpha == comparison.PD && q.Limit == 0:
		return INSS
	}
	return NoCertificate
}

// Supply returns γ(s), or +Inf outside γ's domain.
func (q Inequality) Supply(s float64) float64 {
	if q.Class() == NoCertificate || !(s >= 0) || q.Limit > 0 && s >= q.Limit {
		return math.Inf(1)
	}
	return q.Gamma.At(s)
}

// D1 returns d₁ of Lemma 3.1 for c ≥ 1: the covariance at which the certificate
// ends. It is +Inf for [NSS], and 0 below [ScNSS].
func (q Inequality) D1(c float64) float64 {
	if class := q.Class(); class != NSS && class != ScNSS || !(c >= 1) {
		return 0
	}
	d1 := q.Gamma.Inverse(q.Alpha.Sup() / c)
	if q.Limit > 0 {
		return min(d1, q.Limit)
	}
	return d1
}

// Level returns α⁻¹(cγ(s)) for c > 1. The set D is where V is at most that.
func (q Inequality) Level(s, c float64) float64 {
	if q.Alpha.Class() < comparison.K || !(c > 1) {
		return math.Inf(1)
	}
	return q.Alpha.Inverse(c * q.Supply(s))
}

// MeanAlpha bounds the average over [0, time] of E α(V).
func (q Inequality) MeanAlpha(s, start, time float64) float64 {
	if !(start >= 0 && time > 0) {
		return math.Inf(1)
	}
	return q.Supply(s) + start/time
}

// TimeAbove bounds the expected share of [0, time] in which V exceeds level.
func (q Inequality) TimeAbove(level, s, start, time float64) float64 {
	if share := q.MeanAlpha(s, start, time) / q.Alpha.At(level); q.Alpha.Class() >= comparison.K && share < 1 {
		return share
	}
	return 1
}

// EntryTime bounds the mean time until a path first enters D.
func (q Inequality) EntryTime(s, c, start float64) float64 {
	switch level := q.Level(s, c); {
	case math.IsInf(level, 1) || !(start >= 0):
		return math.Inf(1)
	case start <= level:
		return 0
	default:
		return (start - level) / ((c - 1) * q.Supply(s))
	}
}

// Peak returns a level that V reaches, at any time of an interval, with
// probability at most risk. The energy is the integral of γ(s(t)) over that
// interval, which may be endless. This is the bound that [INSS] gives.
func Peak(start, energy, risk float64) float64 {
	if !(start >= 0 && energy >= 0 && risk > 0) {
		return math.Inf(1)
	}
	return (start + energy) / risk
}
