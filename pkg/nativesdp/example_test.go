package nativesdp_test

import (
	"context"
	"fmt"

	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/sdp"
)

// The largest eigenvalue of A = [2 1; 1 2] is the least x with xI − A ⪰ 0.
func Example() {
	a := []sdp.Entry{{Row: 0, Col: 0, Value: 2}, {Row: 0, Col: 1, Value: 1}, {Row: 1, Col: 1, Value: 2}}
	identity := []sdp.Entry{{Row: 0, Col: 0, Value: 1}, {Row: 1, Col: 1, Value: 1}}
	problem := &sdp.Problem{
		C:      []float64{1},
		Blocks: []sdp.Block{{Size: 2, Constant: a, Terms: []sdp.Term{{Var: 0, Entries: identity}}}},
	}
	result, err := nativesdp.Backend{}.Solve(context.Background(), problem, sdp.Settings{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%v: x = %.5f, Y₁₂ = %.5f\n", result.Status, result.X[0], result.Y[0].At(0, 1))
	// Output: optimal: x = 3.00000, Y₁₂ = 0.50000
}
