// Package simulate runs noisy gradient dynamics, to show what happens where
// other packages prove what must.
//
// [Minibatch] trains optimizers on real batches. All else is about Langevin dynamics.
//
// For an objective J with gap h = J(z) − J*, a [Langevin] system is one of
//
//	overdamped    dz = −η(h) ∇J dt + G(z) Σ(t) dB
//	underdamped   dz = v dt,  dv = −η ∇J dt − c v dt + G(z, v) Σ(t) dB
//
// and an [SDE] is any other Itô equation. Noise of covariance s means Σ = √s·I.
// [Run] simulates an ensemble, and [Path] a single path.
//
// # Accuracy
//
// By default the integrator and the step are chosen from the problem. Pilot
// paths are run at two steps on the same noise, and the step is shortened until
// the bias that they show is under half a standard error. In addition, a path
// that meets a steep region halves its own step there. The halves come from a
// Brownian bridge, so noise is never drawn again, and a path that truly reaches
// the boundary of the domain is reported as lost. LQR gains that keep coming
// near that boundary, but cannot reach it, take [Metropolis] steps instead.
//
// Noise is a function of the seed, the path's number and the interval of time,
// so results are the same at any number of threads.
package simulate
