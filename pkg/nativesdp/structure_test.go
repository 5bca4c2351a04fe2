package nativesdp

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

// A shape draws the entries of one coefficient matrix.
type shape func(rng *rand.Rand, n int) []sdp.Entry

func denseShape(rng *rand.Rand, n int) []sdp.Entry {
	return randomSymmetric(rng, n, 1, rng.NormFloat64())
}

// sparseShape may repeat entries, and uses both triangles.
func sparseShape(rng *rand.Rand, n int) []sdp.Entry {
	entries := make([]sdp.Entry, 1+rng.IntN(3))
	for i := range entries {
		entries[i] = sdp.Entry{Row: rng.IntN(n), Col: rng.IntN(n), Value: rng.NormFloat64()}
	}
	return entries
}

func diagonalShape(rng *rand.Rand, n int) []sdp.Entry {
	entries := sparseShape(rng, n)
	for i := range entries {
		entries[i].Col = entries[i].Row
	}
	return entries
}

func rowShape(rng *rand.Rand, n int) (entries []sdp.Entry) {
	row := rng.IntN(n)
	for col := range n {
		entries = append(entries, sdp.Entry{Row: row, Col: col, Value: rng.NormFloat64()})
	}
	return entries
}

func rankOneShape(rng *rand.Rand, n int) (entries []sdp.Entry) {
	u, sign := make([]float64, n), float64(2*rng.IntN(2)-1)
	for i := range u {
		u[i] = float64(rng.IntN(5) - 2)
		for j := range i + 1 {
			entries = append(entries, sdp.Entry{Row: j, Col: i, Value: sign * u[i] * u[j]})
		}
	}
	return entries
}

func bandShape(rng *rand.Rand, n int) (entries []sdp.Entry) {
	for i := range n {
		entries = append(entries, sdp.Entry{Row: i, Col: (i + 1) % n, Value: rng.NormFloat64()})
	}
	return entries
}

// spikyShape is sparse, with now and then a long rank-one term.
func spikyShape(rng *rand.Rand, n int) []sdp.Entry {
	if rng.IntN(40) == 0 {
		return rankOneShape(rng, n)
	}
	return sparseShape(rng, n)
}

func mixedShape(rng *rand.Rand, n int) []sdp.Entry {
	return []shape{denseShape, sparseShape, diagonalShape, rowShape, rankOneShape, bandShape}[rng.IntN(6)](rng, n)
}

// planted builds a problem around a known solution: S and Y are diagonal and
// complementary, and c and F₀ follow from them. A negative size is a diagonal
// block. One more variable, with F = I, bounds Y and makes the primal strictly feasible.
func planted(seed uint64, m int, sizes []int, draw shape) (p *sdp.Problem, optimum float64) {
	rng := rand.New(rand.NewPCG(seed, 2))
	p = &sdp.Problem{C: make([]float64, m+1)}
	x := make([]float64, m+1)
	for i := range x {
		x[i] = rng.NormFloat64()
	}
	for _, size := range sizes {
		n := max(size, -size)
		b := sdp.Block{Size: n, Diagonal: size < 0, Terms: []sdp.Term{{Var: m}}}
		y := make([]float64, n)
		for i := range y {
			b.Terms[0].Entries = append(b.Terms[0].Entries, sdp.Entry{Row: i, Col: i, Value: 1})
			if v := 0.5 + rng.Float64(); rng.IntN(4) > 0 {
				y[i] = v
			} else {
				b.Constant = append(b.Constant, sdp.Entry{Row: i, Col: i, Value: -v})
			}
		}
		for v := range m {
			if b.Diagonal {
				b.Terms = append(b.Terms, sdp.Term{Var: v, Entries: diagonalShape(rng, n)})
			} else {
				b.Terms = append(b.Terms, sdp.Term{Var: v, Entries: draw(rng, n)})
			}
		}
		for _, term := range b.Terms {
			for _, e := range term.Entries {
				b.Constant = append(b.Constant, sdp.Entry{Row: e.Row, Col: e.Col, Value: x[term.Var] * e.Value})
				if e.Row == e.Col {
					p.C[term.Var] += e.Value * y[e.Row]
				}
			}
		}
		p.Blocks = append(p.Blocks, b)
	}
	return p, kernel.Dot(p.C, x)
}

func TestPlantedOptima(t *testing.T) {
	shapes := map[string]shape{
		"dense": denseShape, "sparse": sparseShape, "rows": rowShape, "rank one": rankOneShape, "band": bandShape, "spiky": spikyShape, "mixed": mixedShape,
	}
	for name, draw := range shapes {
		for seed, c := range []struct {
			m     int
			sizes []int
		}{{2, []int{3}}, {9, []int{1, 2, 5, 8, 9, -6}}, {70, []int{12, 13, 17}}, {30, []int{33, -40}}, {21, []int{101}}, {90, []int{64}}} {
			t.Run(fmt.Sprint(name, c.sizes), func(t *testing.T) {
				p, optimum := planted(uint64(seed), c.m, c.sizes, draw)
				checkOptimum(t, solve(t, p, sdp.Settings{}, sdp.Optimal), optimum, 1e-6)
			})
		}
	}
}

// cycle returns a relaxation on the cycle of n nodes: of its largest cut, or of minus its least bisection.
func cycle(n int, bisection bool) *sdp.Problem {
	p, b, sign := &sdp.Problem{}, sdp.Block{Size: n}, 1.0
	if bisection {
		sign = -1
	}
	var ones []sdp.Entry
	for i := range n {
		b.Constant = append(b.Constant, sdp.Entry{Row: i, Col: i, Value: sign / 2}, sdp.Entry{Row: i, Col: (i + 1) % n, Value: -sign / 4})
		p.C, b.Terms = append(p.C, 1), append(b.Terms, sdp.Term{Var: i, Entries: []sdp.Entry{{Row: i, Col: i, Value: 1}}})
		for j := i; j < n && bisection; j++ {
			ones = append(ones, sdp.Entry{Row: i, Col: j, Value: 1})
		}
	}
	if bisection { // ⟨11', Y⟩ = 0, so no Y is strictly feasible.
		p.C, b.Terms = append(p.C, 0), append(b.Terms, sdp.Term{Var: n, Entries: ones})
	}
	p.Blocks = []sdp.Block{b}
	return p
}

func TestCyclesMatchTheirClosedForms(t *testing.T) {
	for _, n := range []int{5, 41, 97, 145, 401} {
		angle := math.Pi / float64(n)
		checkOptimum(t, solve(t, cycle(n, false), sdp.Settings{}, sdp.Optimal), float64(n)/2*(1+math.Cos(angle)), 1e-6)
		if n < 100 {
			checkOptimum(t, solve(t, cycle(n, true), sdp.Settings{}, sdp.Optimal), -float64(n)/2*(1-math.Cos(2*angle)), 1e-6)
		}
	}
}

// polytope minimises the sum of x ≥ 0 under dense rows that x = 0 satisfies.
func polytope(m, rows int) *sdp.Problem {
	rng := rand.New(rand.NewPCG(1, 5))
	p, b := &sdp.Problem{}, sdp.Block{Size: m + rows, Diagonal: true}
	for r := m; r < b.Size; r++ {
		b.Constant = append(b.Constant, sdp.Entry{Row: r, Col: r, Value: -1})
	}
	for v := range m {
		entries := []sdp.Entry{{Row: v, Col: v, Value: 1}}
		for r := m; r < b.Size; r++ {
			entries = append(entries, sdp.Entry{Row: r, Col: r, Value: rng.NormFloat64()})
		}
		p.C, b.Terms = append(p.C, 1), append(b.Terms, sdp.Term{Var: v, Entries: entries})
	}
	p.Blocks = []sdp.Block{b}
	return p
}

// variedProblems has a problem for each way that the solver stores one.
func variedProblems() map[string]*sdp.Problem {
	mixed, _ := planted(1, 150, []int{20, 30, 110, -10}, mixedShape)
	sparse, _ := planted(1, 200, []int{150, 50}, sparseShape)
	spiky, _ := planted(1, 120, []int{100, 60}, spikyShape)
	return map[string]*sdp.Problem{
		"arrow": arrowProblem(1, 200, 5, 3), "large leaves": arrowProblem(1, 5, 9, 30), "mixed": mixed,
		"sparse": sparse, "spiky": spiky, "cycle": cycle(410, false), "dense rows": polytope(40, 100), "few rows": polytope(400, 3),
	}
}

func TestStructureIsFound(t *testing.T) {
	problems := variedProblems()
	if c, ok := newTestSolver(t, problems["cycle"], 1).cones.all[0].(*sparseCone); !ok || c.factor.tail.Rows > 16 {
		t.Error("a cycle should have a sparse factor")
	}
	if c, ok := newTestSolver(t, problems["spiky"], 1).cones.all[0].(*sparseCone); !ok || len(c.spikes) < 2 {
		t.Error("long rank-one terms should be spikes")
	}
	if n := len(newTestSolver(t, problems["few rows"], 1).schur.terms); n != 3 {
		t.Errorf("three long rows gave %d rank-one terms", n)
	}
}

// Refinement could hide a wrong Schur matrix, so compare it with its definition.
func TestSchurMatrixMatchesItsOperator(t *testing.T) {
	for name, p := range variedProblems() {
		s := newTestSolver(t, p, 2)
		step := takeSteps(t, s)
		step()
		step()
		v, image, again := make([]float64, len(p.C)), make([]float64, len(p.C)), make([]float64, len(p.C))
		for i := range v {
			v[i] = math.Sin(float64(i))
		}
		s.cones.multiply(v, image)
		copy(v, image)
		s.schur.solve(s.engine, v)
		s.cones.multiply(v, again)
		if miss := floats.Distance(image, again, 2) / floats.Norm(image, 2); !(miss < 1e-9) {
			t.Errorf("%s: relative difference %g", name, miss)
		}
	}
}
