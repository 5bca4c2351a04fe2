// Package risk gives the expected loss of an optimizer after any number of steps, and
// from it the best settings for a budget of steps, the steps to a target loss and the
// critical batch size.
//
// With labels the loss is the mean of ½|Xⱼθ − yⱼ|², and otherwise ½|Jθ|². It is taken at
// the point θ where the gradient is, or at an average of those points. Batches, weight
// decay and label noise are those of package certify. Under Bernoulli and fixed-size
// batches nothing is sampled: the second moments of the optimizer's state obey a linear
// recursion, which is stepped (walk.go). Shuffled epochs are measured (measured.go). The
// answers are computed in floating point, and are not proofs.
//
// [Tune] surveys the settings other than the learning rate (shape.go), searches the
// learning rate of the best ones (line.go), and picks the engine for that by size
// (finish.go, byrecursion.go, byruns.go). [TuneFile] and [LossesFile] also take data that is
// too large to decompose (large.go, fullbatch.go).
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
