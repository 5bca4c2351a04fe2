// Package examples makes the plants and the data in this folder usable from Go.
package examples

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/objective"
)

//go:embed breast-cancer.csv plant-*.json
var files embed.FS

// BreastCancer returns the Breast Cancer Wisconsin (Diagnostic) data: 569
// samples, labelled 1 if malignant. It keeps the first features, from 1 to 30,
// in their own units. With an intercept, all 30 are separable; the first ten are not.
//
// The data is by William Wolberg, Olvi Mangasarian and Nick Street, from the UCI
// Machine Learning Repository (doi:10.24432/C5DW2B), under CC BY 4.0.
func BreastCancer(ctx context.Context, features int) (x *mat.Dense, y []float64, err error) {
	text, err := files.ReadFile("breast-cancer.csv")
	if err != nil {
		return nil, nil, err
	}
	table, err := dataset.DecodeMatrix(ctx, bytes.NewReader(text), dataset.Options{})
	if err != nil {
		return nil, nil, err
	}
	samples, columns := table.X.Dims()
	if features < 1 || features >= columns {
		return nil, nil, fault.Input("%d features were asked for; the data has 1 to %d", features, columns-1)
	}
	return mat.DenseCopyOf(table.X.Slice(0, samples, 0, features)), mat.Col(nil, columns-1, table.X), nil
}

// Logistic returns the logistic loss on the first features of [BreastCancer],
// standardized, with an intercept.
func Logistic(ctx context.Context, features int) (*objective.Logistic, error) {
	x, y, err := BreastCancer(ctx, features)
	if err != nil {
		return nil, err
	}
	return objective.NewLogistic(ctx, objective.WithIntercept(objective.Standardize(x)), y)
}

// LQR returns the policy cost of the plant "scalar", "double-integrator" or "unstable-mimo".
func LQR(ctx context.Context, name string) (*objective.LQR, error) {
	text, err := files.ReadFile("plant-" + name + ".json")
	if err != nil {
		return nil, fault.Input("there is no example plant %q; choose scalar, double-integrator or unstable-mimo", name)
	}
	var plant struct{ A, F, Q, R [][]float64 }
	if err := json.Unmarshal(text, &plant); err != nil {
		return nil, err
	}
	dense := func(rows [][]float64) *mat.Dense {
		return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
	}
	return objective.NewLQR(ctx, dense(plant.A), dense(plant.F), dense(plant.Q), dense(plant.R))
}
