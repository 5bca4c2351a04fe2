// Package stability says how much noise gradient dynamics tolerate, after Cui,
// Jiang and Sontag, "Small-Covariance Noise-to-State Stability of Stochastic
// Systems". Theorem and equation numbers are theirs.
//
// With h = J(z) − J*, the dynamics are
//
//	dz = −η(h)∇J dt + GΣ(t) dB                      overdamped
//	dz = v dt,  dv = (−η∇J − cv) dt + GΣ(t) dB      underdamped
//
// and the size of the noise is s, the largest eigenvalue of ΣΣᵀ. The noise is
// not multiplied by η. Each theorem builds a function V whose generator satisfies
//
//	ℒV ≤ −α(V) + γ(s)
//
// and the classes of α and γ make V an NSS, scNSS or iNSS Lyapunov function.
// [Analyze] is the one call that gives the class and the bounds. [NewLyapunov]
// gives V itself, and [StationaryLaws] the exact long-run law in one or two variables.
//
// The paper's eqs. 35, 36 and 38 are false, and nothing here uses them. Every
// bound is derived in docs/internals/errata-nss.md, is evaluated in float64, and concerns
// the diffusion. [Steps] says what a finite step changes.
package stability
