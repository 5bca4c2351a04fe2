package nativesdp

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/kernel"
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

func TestArrowIsStoredInLinearSpace(t *testing.T) {
	s := newTestSolver(t, arrowProblem(1, 1000, 5, 3), 1).schur
	if len(s.leaves) != 1001 || len(s.terms) != 1 || len(s.data) > 10*s.m {
		t.Errorf("%d leaves, %d rank-one terms and %d numbers for %d variables", len(s.leaves)-1, len(s.terms), len(s.data), s.m)
	}
}

func TestArrowStaysAccurateWithAnActiveRow(t *testing.T) {
	for seed, c := range [][3]int{{10, 5, 3}, {300, 5, 3}, {300, 2, 1}, {100, 6, 6}, {20, 11, 36}} {
		p := arrowProblem(uint64(seed), c[0], c[1], c[2])
		r := solve(t, p, sdp.Settings{Tol: 1e-9}, sdp.Optimal)
		if slack := r.Slack[len(p.Blocks)-1].At(0, 0); slack > 1e-7 {
			t.Errorf("%v: the budget is not active: its slack is %g", c, slack)
		}
	}
}

// The rank-one terms may be huge, and A nearly singular where they act.
func TestProductFormIsBackwardStable(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	l := &layout{position: make([]int32, 26), leaves: []int32{0, 1, 4, 23}, lowRank: 2}
	s, full := newSchur(l, make([]float64, l.storage())), mat.NewSymDense(26, nil)
	e := kernel.New(1)
	add := func(weight float64, vars []int32, lowRank int) {
		a, u := make([]float64, len(vars)), mat.NewVecDense(26, nil)
		for i, v := range vars {
			a[i] = rng.NormFloat64()
			u.SetVec(int(v), a[i])
		}
		full.SymRankOne(full, weight, u)
		if lowRank >= 0 {
			s.setLowRank(lowRank, weight, vars, a)
		} else {
			s.addOuter(e, weight, vars, a)
		}
	}
	all := make([]int32, 26)
	for i := range all {
		all[i] = int32(i)
	}
	for k, weight := range []float64{1e-14, 1, 1} {
		for range 30 {
			add(weight, slices.Concat(all[l.leaves[k]:l.leaves[k+1]], all[23:]), -1)
		}
	}
	add(1e10, all, 0)
	add(1, all, 1)
	b := mat.NewVecDense(26, nil)
	for i := range 26 {
		b.SetVec(i, rng.NormFloat64())
	}
	x := mat.VecDenseCopyOf(b)
	if !s.factor(e, 0, nil) {
		t.Fatal("the factorization failed")
	}
	s.solve(e, x.RawVector().Data)
	var residual mat.VecDense
	residual.MulVec(full, x)
	residual.SubVec(&residual, b)
	if backward := residual.Norm(2) / (mat.Norm(full, 2) * x.Norm(2)); !(backward < 1e-15) {
		t.Errorf("backward error %g", backward)
	}
}
