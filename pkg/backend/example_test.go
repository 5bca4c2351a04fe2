package backend_test

import (
	"fmt"

	"github.com/optcert/optcert/pkg/backend"
)

func ExampleByName() {
	solver, err := backend.ByName("native")
	fmt.Println(solver.Name(), err)
	_, err = backend.ByName("simplex")
	fmt.Println(err)
	// Output:
	// native <nil>
	// backend "simplex" is unknown; choose native, mosek or auto
}
