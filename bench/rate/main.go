// Rate times certify.Rate inside one process, the check included. It reads
// a problem as JSON from standard input, and prints the gap and the median time.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

type input struct {
	Optimizer                         control.Kind
	LR, Momentum, Delta1, Delta2, Tol float64
	Batch, Samples                    int
	FirstOrder                        bool
	Eigenvalues, Counts               []float64
}

func (in input) certify() (float64, error) {
	loss, err := certify.Spectrum(in.Eigenvalues, in.Counts, in.Samples)
	if err != nil {
		return 0, err
	}
	r, err := certify.Rate(context.Background(), certify.Problem{
		Optimizer: control.Optimizer{Kind: in.Optimizer, LR: in.LR, Momentum: in.Momentum},
		Loss:      loss, Batch: in.Batch, Delta1: in.Delta1, Delta2: in.Delta2, FirstOrder: in.FirstOrder,
	}, certify.Settings{Tol: in.Tol})
	if err != nil {
		return 0, err
	}
	if r.Status != certify.Certified {
		return 0, fmt.Errorf("only a certified rate counts, and this is\n%v", r)
	}
	return r.Gap, nil
}

func main() {
	var in input
	err := json.NewDecoder(os.Stdin).Decode(&in)
	var gap float64
	seconds := make([]float64, 41)
	for i := 0; i < len(seconds) && err == nil; i++ {
		start := time.Now()
		gap, err = in.certify()
		seconds[i] = time.Since(start).Seconds()
	}
	if err != nil {
		log.Fatal(err)
	}
	slices.Sort(seconds)
	fmt.Println(gap, seconds[len(seconds)/2])
}
