package sdp_test

import (
	"fmt"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/sdp"
)

// Check claimed solutions of: minimise x subject to [x 1; 1 x] ⪰ 0.
func ExampleProblem_Assess() {
	problem, err := sdp.Read(strings.NewReader("1\n1\n2\n1.0\n0 1 1 2 -1\n1 1 1 1 1\n1 1 2 2 1\n"))
	if err != nil {
		fmt.Println(err)
		return
	}
	y := mat.NewSymDense(2, []float64{0.5, -0.5, -0.5, 0.5})
	for _, x := range []float64{1, 0.9} {
		claim := &sdp.Result{X: []float64{x}, Y: []mat.Symmetric{y}}
		if err := problem.Assess(claim, sdp.Settings{}); err != nil {
			fmt.Println(err)
			return
		}
		fmt.Printf("x = %v: %v, largest error %.3f\n", x, claim.Status, claim.Errors.Max())
	}
	// Output:
	// x = 1: optimal, largest error 0.000
	// x = 0.9: undecided, largest error 0.050
}
