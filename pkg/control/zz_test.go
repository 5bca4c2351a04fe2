package control

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func BenchmarkZZ(b *testing.B) {
	for _, n := range []int{10, 50, 200} {
		r := rand.New(rand.NewPCG(1, uint64(n)))
		g := func(p, q int, s float64) *mat.Dense {
			m := mat.NewDense(p, q, nil)
			m.Apply(func(int, int, float64) float64 { return s * r.NormFloat64() }, m)
			return m
		}
		m := 1 + n/4
		a, bb, c := g(n, n, 1.1/math.Sqrt(float64(n))), g(n, m, 1), g(n, n, 1)
		var q mat.Dense
		q.Mul(c.T(), c)
		rr := mat.NewDense(m, m, nil)
		for i := range n {
			q.Set(i, i, q.At(i, i)+1)
		}
		for i := range m {
			rr.Set(i, i, 1)
		}
		b.Run(fmt.Sprint("care", n), func(b *testing.B) {
			for b.Loop() {
				if _, err := Riccati(context.Background(), a, bb, &q, rr); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(fmt.Sprint("lyap", n), func(b *testing.B) {
			for b.Loop() {
				Lyapunov(context.Background(), a, &q)
			}
		})
	}
}
