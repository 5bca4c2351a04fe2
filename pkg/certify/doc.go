// Package certify proves how fast a linear optimizer converges under minibatch
// noise and Jacobian uncertainty: Theorems 1 to 3 of Bao, Simpson-Porco and
// Grosse, "A Robust Control Framework for Stochastic Neural Network Training".
//
// The optimizer ξ⁺ = Aξ + Bg, θ = Cξ runs on the loss ½|Jθ|². A rate ρ is proved
// by a quadratic V with
//
//	E V(ξ⁺) ≤ ρ² V(ξ)
//
// for every allowed perturbation of J. So ρ contracts distance, and the expected
// loss falls as ρ^(2·steps). Results carry gap = 1 − ρ, which keeps its digits
// when ρ is near 1.
//
// Batches are Bernoulli unless [Problem.Sampling] says otherwise: each of the N samples
// joins each batch independently with probability b/N, and the sum is divided by b.
// At each step the Jacobian may be any (I + M)J(I + N)ᵀ with ‖M‖ ≤ δ₁/2 and ‖N‖ ≤ δ₂,
// and the noise is perturbed with it. Theorem 3 as printed is [Problem.FirstOrder].
//
// [Rate] answers for one setting, [Tune] searches the learning rate, [Design] the method
// too, and [Sweep] covers a grid. A result is [Certified] only after package certificate
// has accepted its proof, in exact arithmetic or with bounds on every rounding error.
package certify
