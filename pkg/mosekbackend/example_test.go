package mosekbackend_test

import (
	"errors"
	"fmt"

	"github.com/optcert/optcert/pkg/mosekbackend"
)

func ExampleOpen() {
	solver, err := mosekbackend.Open(mosekbackend.Options{Library: "no/such/folder", Preset: mosekbackend.Paper})
	if errors.Is(err, mosekbackend.ErrNoLibrary) {
		fmt.Println("MOSEK is not there")
		return
	}
	defer solver.Close()
	// Output: MOSEK is not there
}

func ExamplePreset_Parameters() {
	table, err := mosekbackend.Paper.Parameters()
	fmt.Println(len(table), table["MSK_DPAR_INTPNT_CO_TOL_REL_GAP"], err)
	// Output: 9 1e-13 <nil>
}
