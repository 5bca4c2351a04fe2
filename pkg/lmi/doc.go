// Package lmi states linear matrix inequalities as they are written on paper.
//
// A [Model] owns variables, constraints and a linear objective. An [Expr] is a
// matrix that is affine in the variables, E₀ + x₁E₁ + … + xₘEₘ; a scalar is a
// 1×1 matrix. The discrete Lyapunov inequality AᵀPA − P ⪯ −Q reads
//
//	var m lmi.Model
//	p := m.Symmetric(n)
//	m.LessEq(p.Congruence(a).Add(lmi.Const(q)), p)
//
// Inequalities are not strict. To ask for P ≻ 0 in a problem that is
// homogeneous in P, ask for P ⪰ I.
//
// Nothing here panics. An operation that cannot be done, such as a sum of
// different shapes, gives an Expr that holds the error, as does every Expr made
// from it. [Model.Solve] and [Model.Problem] return the first such error.
//
// Answers are a floating-point solver's, so they are evidence and not proof.
package lmi
