//go:build unix

// Control times one job of pkg/control, which it reads as JSON, and prints the
// CPU seconds of its quickest run. A job on a system includes building it.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"syscall"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/control"
)

type request struct {
	Work                  string
	A, B, C, D, Q, R      [][]float64
	Num, Den, Frequencies []float64
	Dt                    float64
}

func matrix(rows [][]float64) *mat.Dense {
	if rows == nil {
		return nil
	}
	return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
}

func (r request) job() func() error {
	ctx := context.Background()
	a, b, c, d, q, weight := matrix(r.A), matrix(r.B), matrix(r.C), matrix(r.D), matrix(r.Q), matrix(r.R)
	onSystem := func(work func(*control.System) error) func() error {
		return func() (err error) {
			var s *control.System
			if r.Num != nil {
				s, err = control.TransferFunction(r.Num, r.Den, r.Dt)
			} else {
				s, err = control.StateSpace(a, b, c, d, r.Dt)
			}
			if err != nil {
				return err
			}
			return work(s)
		}
	}
	return map[string]func() error{
		"response": onSystem(func(s *control.System) error { _, err := s.Response(r.Frequencies); return err }),
		"bode":     onSystem(func(s *control.System) error { _, _, err := s.Bode(r.Frequencies); return err }),
		"margins":  onSystem(func(s *control.System) error { _, err := s.Margins(); return err }),
		"lyap":     func() error { _, err := control.Lyapunov(ctx, a, q); return err },
		"dlyap":    func() error { _, err := control.DiscreteLyapunov(ctx, a, q); return err },
		"care":     func() error { _, err := control.Riccati(ctx, a, b, q, weight); return err },
		"dare":     func() error { _, err := control.DiscreteRiccati(ctx, a, b, q, weight); return err },
	}[r.Work]
}

func main() {
	var r request
	if err := json.NewDecoder(os.Stdin).Decode(&r); err != nil {
		log.Fatal(err)
	}
	if r.job() == nil {
		log.Fatalf("work %q is unknown", r.Work)
	}
	fmt.Println(quickest(r.job()))
}

func quickest(job func() error) float64 {
	var times []time.Duration
	for begin := time.Now(); len(times) < 3 || time.Since(begin) < 60*time.Millisecond; {
		start := cpuTime()
		if err := job(); err != nil {
			log.Fatal(err)
		}
		times = append(times, cpuTime()-start)
	}
	return slices.Min(times).Seconds()
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
