// Package train trains linear models and ReLU networks on squared error, with
// any [control.Optimizer], so that predictions can be set beside real runs.
//
// The loss of N samples is
//
//	L(θ) = (1/N) Σ ½‖f(x; θ) − y‖²,
//
// summed over the outputs. The linear model's Hessian is then XᵀX/N, which is
// that of certify.Data. PyTorch's MSELoss is 2L/outputs.
//
// An optimizer starts at rest. The weights are always the point Cξ at which the
// gradient is taken, as in PyTorch. Arithmetic is float32, in which velocities,
// activations and errors below 2⁻¹⁰⁰ become zero. The same seed gives the same
// bits at any number of threads, but not on different instruction sets.
//
// [Run] makes one run, a [Trainer] takes its steps one at a time, and [Sweep]
// makes a grid of runs that can be resumed and shared among machines.
// [Network.Jacobian] hands a network to the predictor.
package train
