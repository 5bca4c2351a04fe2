// Package risk gives the exact expected loss of an optimizer after any number of
// steps, and from it the steps to a target loss and the critical batch size.
//
// The loss is E ½|Jθ|², at the point θ where the gradient is taken, or at an
// average of those points. Batches are Bernoulli, and label noise V adds Jᵀε to the
// gradient with Cov ε = V·I/b, as in package certify. Nothing is sampled: the
// second moments of the optimizer's state obey a linear recursion, which is stepped.
// The answers are computed in float64, and are not proofs.
//
// # Schedules
//
// Step t, counted from 0, uses the schedules' values at t. As in PyTorch's SGD, the
// momentum buffer u holds gradients, so a new learning rate rescales the whole
// velocity at once:
//
//	u⁺ = βₜu + g,  θ⁺ = θ − lrₜ·((1 + γₜ)u⁺ − γₜu),
//
// with γ = 0 for heavy ball, γ = β for Nesterov, and the look-ahead otherwise.
// QHM follows its own rule with lrₜ and βₜ. A custom optimizer is ξ⁺ = Aξ + lrₜ·Bg,
// so its state keeps the learning rates of the past.
package risk
