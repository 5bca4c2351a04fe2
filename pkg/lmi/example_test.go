package lmi_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/lmi"
)

// The smallest P with AᵀPA − P ⪯ −I solves the Lyapunov equation.
func Example() {
	a := mat.NewDense(2, 2, []float64{0.5, 1, 0, 0.5})

	var m lmi.Model
	p := m.Symmetric(2)
	m.NSD(p.Congruence(a).Sub(p).Add(lmi.Identity(2)))
	m.Minimize(p.Trace())
	solution, err := m.Solve(context.Background(), lmi.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	value, err := solution.Value(p)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v\n%.4f\n", solution.Status, mat.Formatted(value))
	// Output:
	// optimal
	// ⎡1.3333  0.8889⎤
	// ⎣0.8889  4.2963⎦
}

// The bounded real lemma gives the peak gain γ of 1/(s² + s + 1), which is 2/√3.
func ExampleBlock() {
	a := mat.NewDense(2, 2, []float64{0, 1, -1, -1})
	b := mat.NewDense(2, 1, []float64{0, 1})
	c := lmi.Const(mat.NewDense(1, 2, []float64{1, 0}))

	var m lmi.Model
	p, gamma := m.Symmetric(2), m.Scalar()
	m.NSD(lmi.Block([][]lmi.Expr{
		{p.Right(a).PlusT(), p.Right(b), c.T()},
		{p.Right(b).T(), gamma.Scale(-1), {}},
		{c, {}, gamma.Scale(-1)},
	}))
	m.Minimize(gamma)
	solution, err := m.Solve(context.Background(), lmi.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.5f\n", solution.Objective)
	// Output: 1.15470
}
