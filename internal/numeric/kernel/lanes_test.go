package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// onEach runs a test on every instruction set that this processor has, at
// lengths that end inside and at the edge of a group of vectors.
func onEach(t *testing.T, test func(t *testing.T, k laneKernels, n int)) {
	eachISA(t, func(r rig) {
		for _, n := range []int{8, 16, 24, 32, 40, 1000} {
			r.Run(fmt.Sprint(n), func(t *testing.T) { test(t, lanesFor(r.isa), n) })
		}
	})
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if got != want && !(math.Abs(got-want) <= tolerance) && !(math.IsNaN(got) && math.IsNaN(want)) {
		t.Fatalf("%s = %v, want %v", what, got, want)
	}
}

func TestPhiloxMatchesPublishedVectors(t *testing.T) {
	// The known answers of the Random123 library.
	for _, c := range []struct {
		counter     [4]uint32
		key, hi, lo uint64
	}{
		{[4]uint32{}, 0, 0x6627e8d5e169c58d, 0xbc57ac4c9b00dbd8},
		{[4]uint32{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822, 0xd16cfe0994fdcceb, 0x5001e42024126ea1},
	} {
		if hi, lo := philox(c.counter[0], c.counter[1], c.counter[2], c.counter[3], c.key); hi != c.hi || lo != c.lo {
			t.Errorf("philox(%x) = %x %x, want %x %x", c.counter, hi, lo, c.hi, c.lo)
		}
	}
}

func TestSigmoidAndSoftplus(t *testing.T) {
	onEach(t, func(t *testing.T, k laneKernels, n int) {
		random, x := rand.New(rand.NewPCG(1, 2)), make([]float64, n+1)
		for i := range x {
			x[i] = random.NormFloat64() * math.Pow(10, 5*random.Float64()-3)
		}
		copy(x, []float64{0, 1e300, -1e300, math.NaN(), math.Inf(1), math.Inf(-1), 1023.9, -1075})
		sigmoid, softplus := slices.Clone(x), slices.Clone(x)
		k.sigmoid(sigmoid[:n])
		k.softplus(softplus[:n], x[:n])
		for i, v := range x[:n] {
			want := 1 / (1 + math.Exp2(-v))
			near(t, fmt.Sprint("sigmoid ", v), sigmoid[i], want, 1.5e-15*want+1e-290)
			if want = math.Ln2 * v; v < 1000 {
				want = math.Log1p(math.Exp2(v))
			}
			near(t, fmt.Sprint("softplus ", v), softplus[i], want, 2e-15*want+1e-290)
		}
		if sigmoid[n] != x[n] || softplus[n] != x[n] {
			t.Error("wrote past the end")
		}
	})
}

func TestNormalsAgreeAcrossInstructionSets(t *testing.T) {
	onEach(t, func(t *testing.T, k laneKernels, n int) {
		random, paths := rand.New(rand.NewPCG(3, 4)), make([]uint64, n)
		for i := range paths {
			paths[i] = uint64(random.Uint32())
		}
		got, want, key := make([]float64, 2*n), make([]float64, 2*n), random.Uint64()
		k.normals(got[:n], got[n:], paths, 7, key)
		normalsGo(want[:n], want[n:], paths, 7, key)
		for i := range got {
			near(t, "draw", got[i], want[i], 1e-14)
		}
	})
}

func TestNormalsAreIndependentAndNormal(t *testing.T) {
	const n = 1 << 16
	paths, draws := make([]uint64, n), make([]float64, 6*n)
	for i := range paths {
		paths[i] = uint64(i)
	}
	Normals(draws[:4*n], paths, 1)
	Normals(draws[4*n:], paths, 2)
	for i := range 6 {
		row := draws[i*n:][:n]
		near(t, "correlation of neighbours", stat.Correlation(row[1:], row[:n-1], nil), 0, 4/math.Sqrt(n))
		for j := range i {
			near(t, "correlation of rows", stat.Correlation(row, draws[j*n:][:n], nil), 0, 4/math.Sqrt(n))
		}
		for rank, x := range slices.Sorted(slices.Values(row)) {
			// The Kolmogorov-Smirnov bound at level 0.001.
			near(t, "distribution", distuv.UnitNormal.CDF(x), (float64(rank)+0.5)/n, 1.95/math.Sqrt(n))
		}
	}
}

func TestSquares(t *testing.T) {
	onEach(t, func(t *testing.T, k laneKernels, n int) {
		rows, sum := make([]float64, 3*n), slices.Repeat([]float64{1}, n)
		for i := range rows {
			rows[i] = float64(i)
		}
		k.squares(sum, 2, rows)
		rows[2*n], rows[1] = math.Inf(1), 1e300
		k.squares(sum, 0, rows)
		near(t, "a lane with an infinity", sum[0], math.NaN(), 0)
		for j := 1; j < n; j++ {
			near(t, "sum", sum[j], float64(1+2*(j*j+(n+j)*(n+j)+(2*n+j)*(2*n+j))), 0)
		}
	})
}

func TestProgram(t *testing.T) {
	p := NewProgram()
	x, y := p.Input(), p.Input()
	quotient := p.Reduce(p.Constant(5), []Term{{x, y}, {Zero, x}, {x, x}}, p.Inverse(y))
	sum, negated := p.Sum([]Term{{quotient, y}}), p.Reduce(x, nil, MinusOne)
	if p.Sum([]Term{{x, Zero}}) != Zero {
		t.Error("a sum of zeros was not left out")
	}
	onEach(t, func(t *testing.T, k laneKernels, _ int) {
		m := p.NewMachine()
		for j := range Block {
			m.At(x)[j], m.At(y)[j] = float64(j), float64(j+3)
		}
		k.run(m.code, m.slots)
		for j := range Block {
			want := float64(5 - j*(j+3) - j*j)
			near(t, "quotient", m.At(quotient)[j], want/float64(j+3), 1e-13)
			near(t, "sum", m.At(sum)[j], want, 1e-12)
			near(t, "negation", m.At(negated)[j], -float64(j), 0)
		}
	})
}
