// Package moments steps the second moments of an optimizer on a quadratic loss.
//
// Mode i has the eigenvalue hᵢ and a state x whose first entry is the whitened
// parameter yᵢ = √hᵢ·θᵢ, so that the loss is ½|y|². One step is
//
//	x⁺ = Ax + B·hᵢ(yᵢ + eᵢ),
//
// where the noise e has mean zero and a covariance Q that is affine in W = E yyᵀ.
// So Sᵢₗ = E xᵢxₗᵀ obeys
//
//	Sᵢₗ⁺ = AᵢSᵢₗAₗᵀ + hᵢhₗQᵢₗ·BBᵀ,  Aᵢ = A + hᵢB·e₀ᵀ.
//
// Aᵢ is never formed, and is applied to one side at a time, so every rounding
// error is relative to the term that it is in, however small the step is.
//
// Under isotropic noise the diagonal of Q depends on the diagonal of W alone, so
// the pairs i = l close. Under the noise of data all pairs are needed (pairs.go),
// and most products with the noise operator are avoided (span.go). A full batch
// leaves the mean free of noise, and it is stepped as a vector, which keeps the
// digits that its square would lose near a double pole at −1. With constant settings
// the same goes for the response to label noise.
//
// Weight decay λ makes Aᵢ = A + (hᵢ + λ)B·e₀ᵀ, and leaves the noise as it is. With
// labels, y is measured from the point of rest. Its mean is then stepped as a vector,
// S is its covariance, and the noise depends on both. Several columns of labels
// share the dynamics and the batches, so one S holds the sum of their covariances.
//
// A closure stands in for the noise of data where speed matters more than digits. It
// keeps the pairs i = l alone, as if the modes were uncorrelated.
//
// An average ȳ⁺ = ȳ + w(y⁺ − ȳ) feeds nothing back, so it needs only E ȳᵢxᵢ and E ȳᵢ².
package moments
