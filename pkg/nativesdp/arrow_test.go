package nativesdp

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/optcert/optcert/pkg/sdp"
)

// randomSymmetric returns the upper triangle of a random matrix of trace 0, plus shift·I.
func randomSymmetric(rng *rand.Rand, n int, scale, shift float64) []sdp.Entry {
	var entries []sdp.Entry
	var trace float64
	for i := range n {
		for j := i; j < n; j++ {
			e := sdp.Entry{Row: i, Col: j, Value: scale * rng.NormFloat64()}
			if i == j {
				trace += e.Value
			}
			entries = append(entries, e)
		}
	}
	for k := range entries {
		if e := &entries[k]; e.Row == e.Col {
			e.Value += shift - trace/float64(n)
		}
	}
	return entries
}

// arrowProblem maximises a margin over modes that share five variables and one
// budget. Each mode's first variable raises its margin, so the budget is active.
func arrowProblem(seed uint64, modes, order, own int) *sdp.Problem {
	const shared = 5
	rng := rand.New(rand.NewPCG(seed, 1))
	p := &sdp.Problem{C: make([]float64, shared+modes*own)}
	p.C[0] = -1
	rows := sdp.Block{Size: 2*shared - 1, Diagonal: true}
	for r := range rows.Size {
		rows.Constant = append(rows.Constant, sdp.Entry{Row: r, Col: r, Value: -1})
	}
	for v := 1; v < shared; v++ {
		rows.Terms = append(rows.Terms, sdp.Term{Var: v, Entries: []sdp.Entry{
			{Value: 0.1}, {Row: 2*v - 1, Col: 2*v - 1, Value: 1}, {Row: 2 * v, Col: 2 * v, Value: -1},
		}})
	}
	for k := range modes {
		b := sdp.Block{Size: order, Constant: randomSymmetric(rng, order, 0.1, -1)}
		b.Terms = append(b.Terms, sdp.Term{Var: 0, Entries: randomSymmetric(rng, order, 0, -1)})
		for v := 1; v < shared; v++ {
			b.Terms = append(b.Terms, sdp.Term{Var: v, Entries: randomSymmetric(rng, order, 0.3, 0)})
		}
		for i := range own {
			v, shift, price := shared+k*own+i, 0.0, 0.002*rng.NormFloat64()
			if i == 0 {
				shift, price = 1, 1+rng.Float64()
			}
			b.Terms = append(b.Terms, sdp.Term{Var: v, Entries: randomSymmetric(rng, order, 0.3-0.2*shift, shift)})
			rows.Terms = append(rows.Terms, sdp.Term{Var: v, Entries: []sdp.Entry{{Value: -price / float64(modes)}}})
		}
		p.Blocks = append(p.Blocks, b)
	}
	p.Blocks = append(p.Blocks, rows)
	return p
}

func benchmarkSolve(b *testing.B, p *sdp.Problem) {
	b.ReportAllocs()
	for b.Loop() {
		r, err := Backend{}.Solve(b.Context(), p, sdp.Settings{Threads: 1})
		if err != nil || r.Status != sdp.Optimal {
			b.Fatalf("%v %v %+v %v", r.Status, r.Reason, r.Errors, err)
		}
		b.ReportMetric(float64(r.Iterations), "iterations")
	}
}

func BenchmarkArrow(b *testing.B) {
	for _, modes := range []int{10, 1000, 100000} {
		b.Run(fmt.Sprint(modes), func(b *testing.B) { benchmarkSolve(b, arrowProblem(1, modes, 5, 3)) })
	}
}

func BenchmarkArrowOfLargeModes(b *testing.B) { benchmarkSolve(b, arrowProblem(1, 100, 11, 36)) }

func BenchmarkDenseBlock(b *testing.B) { benchmarkSolve(b, arrowProblem(1, 1, 60, 295)) }
