package docs

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/notebook"
)

// TestMain works from the repository's root, as the docs do, with an empty cache.
func TestMain(m *testing.M) {
	cache, err := os.MkdirTemp("", "optcert")
	if err == nil {
		defer func() { _ = os.RemoveAll(cache) }()
		err = errors.Join(os.Chdir("../.."),
			os.Setenv("XDG_CACHE_HOME", cache), os.Setenv("HOME", cache), os.Setenv("LocalAppData", cache))
	}
	if err != nil {
		log.Panic(err)
	}
	m.Run()
}

func Example_dataFile() {
	fmt.Println(func(ctx context.Context) error {
		m, err := dataset.ReadMatrix(ctx, "examples/regression.csv", dataset.Options{Drop: []string{"y"}})
		if err != nil {
			return err
		}
		loss, err := certify.Jacobian(ctx, m.X, m.Outputs)
		if err != nil {
			return err
		}
		result, err := certify.Rate(ctx, certify.Problem{Optimizer: control.GD(0.01), Loss: loss, Batch: 8}, certify.Settings{})
		if err == nil {
			fmt.Println(result.Status, "on", result.Model.Samples, "samples")
		}
		return err
	}(context.Background()))
	// Output:
	// certified on 200 samples
	// <nil>
}

func Example_kept() {
	ctx, problem, settings := context.Background(), certify.Problem{Optimizer: control.GD(1)}, certify.Settings{}
	axis := certify.Axis{Parameter: certify.LR, Values: []float64{1, 3}}
	grid, err := notebook.Kept(certify.Sweep)(ctx, problem, settings, axis)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(grid.At(0).Status, grid.At(1).Status)
	// Output: certified unstable
}
