// Package control works with linear systems, optimizers among them.
//
// # Optimizers
//
// An [Optimizer] acts on each coordinate as ξ⁺ = Aξ + Bg, where g is the gradient
// at θ = Cξ. B holds the learning rate and the minus sign. [Optimizer.Transfer] is
// G = C(zI − A)⁻¹B, and [Optimizer.Loop] is L = −hG on the loss ½hθ².
//
// # Systems
//
// A [System] is continuous, dx/dt = Ax + Bu, or discrete with sampling time dt,
// x⁺ = Ax + Bu, and has the output y = Cx + Du. Polynomials list the highest power
// first. Frequencies are in radians per unit of time, angles in degrees, and gains
// are plain factors. Feedback is negative, so the critical point is −1.
//
// Zeros, responses, margins and root loci need one input and one output. They are
// computed in floating point, and are not proofs.
//
// # Matrix equations
//
//	Lyapunov          AX + XAᵀ + Q = 0
//	DiscreteLyapunov  AXAᵀ − X + Q = 0
//	Riccati           AᵀP + PA − PBR⁻¹BᵀP + Q = 0
//	DiscreteRiccati   AᵀPA − P − AᵀPB(R + BᵀPB)⁻¹BᵀPA + Q = 0
//
// Lyapunov equations are solved with real Schur forms. Riccati equations are solved by
// doubling, and then by Newton's method on residuals in double-double, which also
// gives [Regulator.Error]. [LQR] and [DiscreteLQR] also check the weights.
package control
