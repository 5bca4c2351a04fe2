package nativesdp

import "gonum.org/v1/gonum/mat"

// A cone is one block of the problem, with its share of the iterate (S, Y), of
// the direction (dS, dY) and of a residual R₀. The present residual
// ΣxᵢFᵢ − F₀ − S is θR₀, so a step only has to lower the number θ.
//
// Vectors such as x and dx hold all variables, in the Schur matrix's order. A
// method with the argument out writes the cone's share of some A(W) to its own
// slots there.
type cone interface {
	// cliques visits each set of variables that the cone couples. A row is
	// given by its index, and may be kept out of the Schur matrix; otherwise row is -1.
	cliques(visit func(vars []int32, row int))
	// start sets S = diag(s) and Y = diag(y), and the direction to 0.
	start(s, y []float64)
	// residual sets R₀ = ΣxᵢFᵢ − F₀ − S, and returns ‖R₀‖².
	residual(w *worker, x []float64) float64
	// advance moves along the direction and factors S and Y. It returns ⟨S, Y⟩,
	// or NaN if one is not positive definite, and ⟨F₀, Y⟩. Output: A(Y).
	advance(w *worker, step steps, out []float64) (product, dual float64)
	// invert forms S⁻¹. Output: A(S⁻¹).
	invert(w *worker, out []float64)
	// residualTerm has the output A(S⁻¹R₀Y).
	residualTerm(w *worker, out []float64)
	// assemble adds ⟨Fᵢ, S⁻¹FⱼY⟩ to the Schur matrix. Cones do this one at a time.
	assemble(w *worker, m *schur)
	// predict completes dx to the direction towards μ = 0, and returns ⟨dS, Y⟩ and
	// ⟨dS, dY⟩. Output: A(Q), for the second-order term Q = S⁻¹ dS dY.
	predict(w *worker, dx []float64, theta float64, out []float64) (dSY, dSdY float64)
	// correct completes dx to the direction towards μ, with the predictor's Q. Output: A(dY).
	correct(w *worker, dx []float64, theta, mu float64, out []float64)
	// multiply forms W = S⁻¹(ΣvᵢFᵢ)Y. Output: A(W), which is Mv.
	multiply(w *worker, v, out []float64)
	// amend changes dS and dY as dx += weight·v does, for the v last multiplied.
	amend(w *worker, v []float64, weight float64)
	// maxStep returns the longest steps, up to limit, that keep S and Y positive
	// definite. The precision is relative.
	maxStep(w *worker, limit steps, precision float64) steps
	// save keeps the iterate as it was before the given steps.
	save(last steps)
	// matrices returns the saved S and Y, or the current ones.
	matrices(saved bool) (s, y mat.Symmetric)
}

// steps are the step lengths of the primal side, x and S, and of the dual side.
type steps struct{ s, y float64 }

func (a steps) times(factor float64) steps { return steps{factor * a.s, factor * a.y} }
func (a steps) shorter() float64           { return min(a.s, a.y) }

// A link ties a cone's terms to the variables, and to its slots in an output.
type link struct {
	vars []int32
	slot int
}

func (l *link) own(out []float64) []float64 { return out[l.slot : l.slot+len(l.vars)] }
