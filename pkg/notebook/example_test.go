package notebook_test

import (
	"fmt"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/notebook"
)

// In a notebook this is a plot above a table. Elsewhere it is the table, as text.
func ExampleShow() {
	loss := notebook.Must(certify.Spectrum([]float64{1, 0.3}, nil, 0))
	_ = notebook.Show(notebook.Kept(certify.Sweep)(notebook.Context(),
		certify.Problem{Optimizer: control.GD(1), Loss: loss}, certify.Settings{},
		certify.Axis{Parameter: certify.LR, Values: []float64{0.5, 1, 1.5}}))
	// Output:
	// 3 points: 3 certified
	//   fixed       gradient descent
	//   loss        dimension 2, eigenvalues from 0.3 to 1, isotropic noise
	//   sampling    full batch
	// In every row, status = certified.
	// lr   gap       rho     steps_per_decade
	// 0.5  0.149999  0.8501  7.08406
	// 1    0.299999  0.7001  3.22785
	// 1.5  0.449999  0.5501  1.92577
}

// Without JupyterLab, Explore shows the starting position and returns.
func ExampleExplore() {
	lr := notebook.Log("lr", 0.25, 0.01, 2)
	_ = notebook.Explore(notebook.Context(), func() (any, error) {
		return fmt.Sprint("ρ = ", 1-lr.Value), nil
	}, lr)
	// Output:
	// lr = 0.25
	// ρ = 0.75
}

type budget struct{ steps int }

func (b budget) Headline() string { return "training budget" }
func (b budget) Facts() []certify.Fact {
	return []certify.Fact{{Name: "steps", Text: fmt.Sprint(b.steps)}}
}

func ExampleCard() {
	_ = notebook.Show(budget{3000})
	// Output:
	// training budget
	//   steps       3000
}
