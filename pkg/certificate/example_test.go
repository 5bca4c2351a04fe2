package certificate_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/optcert/optcert/pkg/certificate"
)

// Gradient descent with step 1/8 on curvatures 2 and 14 has the rate 3/4 exactly.
func ExampleCheck() {
	file := strings.NewReader(`{
	  "format": "optcert-certificate", "version": 2, "gap": 0.25,
	  "problem": {
	    "optimizer": {"A": [[1]], "B": [-0.125], "C": [1]},
	    "noise": "isotropic", "eigenvalues": [2, 14], "counts": [1, 1],
	    "samples": 100, "batch": 100, "delta1": 0, "delta2": 0
	  },
	  "proof": {
	    "blocks": [{"basis": [1], "P": [1]}, {"basis": [1], "P": [1]}],
	    "multipliers": [0, 0, 0]
	  }
	}`)
	c, err := certificate.Read(file)
	if err != nil {
		fmt.Println(err)
		return
	}
	err = certificate.Check(context.Background(), c)
	fmt.Println(err)
	c.Gap = 0.2500000000000001
	fmt.Println(certificate.Check(context.Background(), c))
	// Output:
	// <nil>
	// certificate rejected: the inequality for gap 0.2500000000000001 fails at mode 1 (eigenvalue 2)
}
