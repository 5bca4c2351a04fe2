package sdptest

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/optcert/optcert/pkg/sdp"
)

// block makes a block from F₀, F₁, …, each an upper triangle by rows.
func block(size int, matrices ...[]float64) sdp.Block {
	return fill(sdp.Block{Size: size}, matrices)
}

// linear makes a diagonal block from the diagonals of F₀, F₁, ….
func linear(diagonals ...[]float64) sdp.Block {
	return fill(sdp.Block{Size: len(diagonals[0]), Diagonal: true}, diagonals)
}

func fill(b sdp.Block, matrices [][]float64) sdp.Block {
	for k, values := range matrices {
		var entries []sdp.Entry
		i, j := 0, 0
		for _, v := range values {
			if v != 0 {
				entries = append(entries, sdp.Entry{Row: i, Col: j, Value: v})
			}
			if j++; b.Diagonal || j == b.Size {
				i, j = i+1, i+1
			}
		}
		if k == 0 {
			b.Constant = entries
		} else if entries != nil {
			b.Terms = append(b.Terms, sdp.Term{Var: k - 1, Entries: entries})
		}
	}
	return b
}

type row = []float64

func problem(c row, blocks ...sdp.Block) *sdp.Problem { return &sdp.Problem{C: c, Blocks: blocks} }

func cases() []known {
	list := []known{
		{"largest eigenvalue", func() *sdp.Problem {
			return problem(row{1}, block(3, row{2, -1, 0, 2, -1, 2}, row{1, 0, 0, 1, 0, 1}))
		}, sdp.Optimal, 2 + math.Sqrt2, row{2 + math.Sqrt2}},
		{"linear program", func() *sdp.Problem {
			return problem(row{2, 3}, linear(row{4, 6, 0}, row{1, 1, 1}, row{1, 3, 0}))
		}, sdp.Optimal, 9, row{3, 1}},
		// The example sdo1 of MOSEK's manual, with its quadratic cone written as two inequalities.
		{"sdo1", func() *sdp.Problem {
			return problem(row{-1, -0.5},
				block(3, row{-2, -1, 0, -2, -1, -2}, row{-1, 0, 0, -1, 0, -1}, row{-1, -1, -1, -1, -1, -1}),
				linear(row{-1, -1}, row{-1, -1}, row{math.Sqrt2, -math.Sqrt2}))
		}, sdp.Optimal, -0.7057104900145218, row{0.5447582125, 0.3219045550}},
		{"Lovász number of the pentagon", pentagon, sdp.Optimal, math.Sqrt(5), nil},
		{"repeated and mirrored entries", func() *sdp.Problem {
			return problem(row{1}, sdp.Block{
				Size:     2,
				Constant: []sdp.Entry{{Row: 1, Value: 3}, {Value: 1}, {Col: 1, Value: -1}, {Row: 1, Col: 1, Value: -2}},
				Terms: []sdp.Term{
					{Entries: []sdp.Entry{{Row: 1, Col: 1, Value: 0.25}, {Value: 1}, {Col: 1}}},
					{Entries: []sdp.Entry{{Row: 1, Col: 1, Value: 0.75}}},
				},
			})
		}, sdp.Optimal, 2, row{2}},
		{"unused variable", func() *sdp.Problem {
			return problem(row{0, 1}, block(2, row{0, 1, 0}, nil, row{1, 0, 1}))
		}, sdp.Optimal, 1, nil},
		{"dependent variables", func() *sdp.Problem {
			return problem(row{1, 2}, block(2, row{0, 1, 0}, row{1, 0, 1}, row{2, 0, 2}))
		}, sdp.Optimal, 1, nil},
		{"no cost", func() *sdp.Problem {
			return problem(row{0}, block(2, row{0, 1, 0}, row{1, 0, 1}), linear(row{-3}, row{-1}))
		}, sdp.Optimal, 0, nil},
		{"block without variables", func() *sdp.Problem {
			return problem(row{1}, block(2, row{-2, 1, -2}), block(1, row{5}, row{1}))
		}, sdp.Optimal, 5, row{5}},
		{"infeasible matrix inequality", func() *sdp.Problem {
			return problem(row{1}, block(2, row{0, 3, 0}, row{1, 0, 1}), linear(row{-1}, row{-1}))
		}, sdp.PrimalInfeasible, 0, nil},
		{"infeasible linear program", func() *sdp.Problem {
			return problem(row{1}, linear(row{3, -1}, row{1, -1}))
		}, sdp.PrimalInfeasible, 0, nil},
		{"unbounded matrix inequality", func() *sdp.Problem {
			return problem(row{1, -5}, block(2, row{-1, 0, -1}, row{1, 0, 1}, row{0, 1, 0}))
		}, sdp.DualInfeasible, 0, nil},
		{"unbounded linear program", func() *sdp.Problem {
			return problem(row{-3}, linear(row{1}, row{1}))
		}, sdp.DualInfeasible, 0, nil},
		{"optimum not attained", func() *sdp.Problem {
			return problem(row{1, 0}, block(2, row{0, 1, 0}, row{1, 0, 0}, row{0, 0, 1}))
		}, sdp.Undecided, 0, nil},
		{"infeasible without a ray", func() *sdp.Problem {
			return problem(row{0}, block(2, row{0, 1, 0}, row{1, 0, 0}))
		}, sdp.Undecided, 0, nil},
	}
	for seed := range uint64(6) {
		list = append(list, planted(seed))
	}
	return list
}

// pentagon minimises the largest eigenvalue of a matrix that is 1 except on the cycle's edges.
func pentagon() *sdp.Problem {
	b := sdp.Block{Size: 5, Terms: make([]sdp.Term, 6)}
	for i := range 5 {
		b.Terms[0].Entries = append(b.Terms[0].Entries, sdp.Entry{Row: i, Col: i, Value: 1})
		b.Terms[i+1] = sdp.Term{Var: i + 1, Entries: []sdp.Entry{{Row: i, Col: (i + 1) % 5, Value: 1}}}
		for j := i; j < 5; j++ {
			b.Constant = append(b.Constant, sdp.Entry{Row: i, Col: j, Value: 1})
		}
	}
	return problem(row{1, 0, 0, 0, 0, 0}, b)
}

// planted is a random problem with mixed blocks, built around a chosen optimum.
func planted(seed uint64) known {
	build := func() (*sdp.Problem, float64) {
		random := rand.New(rand.NewPCG(seed, 1))
		x := make(row, 3+2*seed)
		for i := range x {
			x[i] = random.NormFloat64()
		}
		p := problem(make(row, len(x)))
		for k, size := range []int{3, 4 + int(seed), 2, 1, 3, 5} {
			b := sdp.Block{Size: size, Diagonal: k%2 == 0 && k != 4}
			plant(p, &b, x, random)
			p.Blocks = append(p.Blocks, b)
		}
		objective := 0.0
		for i, c := range p.C {
			objective += c * x[i]
		}
		return p, objective
	}
	_, objective := build()
	return known{fmt.Sprint("planted optimum ", seed), func() *sdp.Problem { p, _ := build(); return p }, sdp.Optimal, objective, nil}
}

// plant fills b so that S and Y are diagonal and complementary at x, and adds ⟨Fᵢ, Y⟩ to the cost.
func plant(p *sdp.Problem, b *sdp.Block, x row, random *rand.Rand) {
	y := make(row, b.Size)
	for i := range y {
		if v := 0.5 + random.Float64(); i%2 == 0 {
			y[i] = v
		} else {
			b.Constant = append(b.Constant, sdp.Entry{Row: i, Col: i, Value: -v})
		}
	}
	for v := range x {
		term := sdp.Term{Var: v}
		for i := range b.Size {
			for j := i; j < b.Size && (j == i || !b.Diagonal); j++ {
				e := sdp.Entry{Row: i, Col: j, Value: random.NormFloat64()}
				if v == 0 { // F₁ = I leaves room inside the cone.
					if e.Value = 1; i != j {
						continue
					}
				}
				if i == j {
					p.C[v] += e.Value * y[i]
				}
				term.Entries = append(term.Entries, e)
				b.Constant = append(b.Constant, sdp.Entry{Row: j, Col: i, Value: x[v] * e.Value})
			}
		}
		b.Terms = append(b.Terms, term)
	}
}
