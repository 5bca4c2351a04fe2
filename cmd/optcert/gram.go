package main

import (
	"cmp"
	"context"

	"github.com/spf13/pflag"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/quadratic"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/witness"
)

// gramFlags name a Gram matrix, which stands in for data.
type gramFlags struct {
	path    string
	outputs int
}

func addGramFlags(flags *pflag.FlagSet) *gramFlags {
	g := &gramFlags{}
	flags.StringVar(&g.path, "gram", "", "`FILE` with XXᵀ in place of the data X, such as that of a network's Jacobian")
	flags.IntVar(&g.outputs, "outputs", 1, "each sample has `K` consecutive rows of the Gram matrix")
	return g
}

// check refuses the flags that make no sense with a Gram matrix, or without one.
func (g *gramFlags) check(flags *pflag.FlagSet) error {
	switch {
	case !flags.Changed("gram"):
		return refuse(flags, "applies to --gram only; data with several outputs is an array of samples × outputs × parameters", "outputs")
	case g.path == "":
		return fault.Input("--gram is empty; give it a value or leave it out")
	}
	return cmp.Or(
		refuse(flags, "cannot be given with --gram, which is the loss", "data", "spectrum", "paper-model", "mu"),
		refuse(flags, "is about the columns of X, which a Gram matrix does not have", "standardize", "intercept", "divide-by", "start"),
		refuse(flags, "applies to --data only; give a Gram matrix its targets as numbers, with --labels", "label", "classes"),
		refuse(flags, "leaves out rows, and a Gram matrix must stay square", "first", "skip-missing"),
	)
}

// read returns the loss of the Gram matrix, with the targets of --labels.
func (g *gramFlags) read(ctx context.Context, reader *dataFlags, s certify.LossSettings) (*certify.Loss, error) {
	m, err := readWith(ctx, reader, g.path, g.readLabelled)
	if err != nil {
		return nil, err
	}
	loss, err := certify.Gram(ctx, m, g.outputs, s)
	return loss, inFile(g.path, err)
}

// attach gives a witness rows that have the Gram matrix.
func (g *gramFlags) attach(ctx context.Context, reader *dataFlags, w *witness.Witness) error {
	loss, err := g.read(ctx, reader, certify.LossSettings{})
	if err != nil {
		return err
	}
	return inFile(g.path, w.Attach(ctx, quadratic.Of((*model.Handle)(loss)).Rows.Principal()))
}

func (g *gramFlags) readLabelled(ctx context.Context, path string, o dataset.Options) (*dataset.Matrix, error) {
	labels := o.Labels
	o.Labels = ""
	m, err := dataset.ReadTargets(ctx, path, o)
	switch {
	case err != nil:
		return nil, err
	case m.Outputs > 1:
		return nil, fault.Input("%s has three dimensions, and a Gram matrix has two; a Jacobian is given as --data", path)
	case labels == "":
		return m, nil
	}
	y, err := dataset.ReadTargets(ctx, labels, dataset.Options{})
	if err != nil {
		return nil, err
	}
	m.Y, m.Label, m.Notes = y.X, []string{labels}, append(m.Notes, y.Notes...)
	// One column may have a target for each row of the matrix.
	order, _ := m.Dims()
	if rows, cols := y.Dims(); rows == order && cols == 1 && g.outputs > 1 && rows%g.outputs == 0 {
		m.Y = mat.NewDense(rows/g.outputs, g.outputs, mat.Col(nil, 0, y))
	}
	return m, nil
}
