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
