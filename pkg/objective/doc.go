// Package objective defines the functions that gradient dynamics minimise.
//
// Throughout, z is the variable, J the objective, and h = J(z) − J* the gap.
//
//	Quadratic   J = zᵀHz/2
//	LQR         J = tr P_KΣ₀, over the gains K that stabilise a plant, row by row
//	Logistic    J = mean log(1 + exp(−(2yᵢ − 1) xᵢᵀz))
//	Function    a Go function of the user's
//
// Each knows its optimum and its [Shape]: a Polyak-Łojasiewicz function μ with
// |∇J| ≥ μ(h), and a curvature bound L with ‖∇²J‖ ≤ L(h).
package objective
