// Smooth times certify.Rate on smooth strongly convex functions, with the exact
// check and the witness. It reads a problem as JSON from standard input, and
// prints the gap and the least mean time of several batches of calls.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"time"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

func main() {
	var in struct {
		LR, Momentum, Lookahead, Lipschitz float64
		History                            int
	}
	if err := json.NewDecoder(os.Stdin).Decode(&in); err != nil {
		log.Fatal(err)
	}
	loss, err := certify.SmoothWithHistory(1, in.Lipschitz, in.History)
	if err != nil {
		log.Fatal(err)
	}
	problem := certify.Problem{Optimizer: control.Lookahead(in.LR, in.Momentum, in.Lookahead), Loss: loss}
	const calls = 50 // A batch lasts about as long as the peer's run, and pays for its garbage.
	gap, seconds := 0.0, math.Inf(1)
	for range 10 {
		start := time.Now()
		for range calls {
			r, err := certify.Rate(context.Background(), problem, certify.Settings{})
			if err != nil || r.Status != certify.Certified {
				log.Fatal("only a certified rate counts: ", r, err)
			}
			gap = r.Gap
		}
		seconds = min(seconds, time.Since(start).Seconds()/calls)
	}
	fmt.Println(gap, seconds)
}
