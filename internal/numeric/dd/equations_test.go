package dd

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

func TestSteinAndDoublingAgreeWithTheEquation(t *testing.T) {
	a, q := Matrix{2, 2, VectorOf([]float64{0.5, 3, -0.125, 0.25})}, Matrix{2, 2, VectorOf([]float64{2, 1, 1, 3})}
	p, ok := Arithmetic{}.Double(t.Context(), Riccati{A: a, H: q}, 20)
	if !ok {
		t.Fatal("the doubling did not converge")
	}
	defect := MatMul(a.T(), MatMul(p, a))
	defect.Data.AddScaled(Of(1), q.Data)
	if defect.Data.AddScaled(Of(-1), p.Data); defect.Size() > 1e-28 {
		t.Errorf("the doubling is off by %v", defect.Size())
	}
	for _, s := range []Stein{{}, {Shifted: true}, {Symmetric: true}, {Symmetric: true, Shifted: true}} {
		left, got, want := a.Clone(), q.Clone().Data, p.Data
		if s.Shifted {
			left.Data.AddScaled(Of(-1), VectorOf([]float64{1, 0, 0, 1}))
		}
		if s.Symmetric {
			got, want = Vector{got[0], got[1], got[3]}, Vector{want[0], want[1], want[3]}
		}
		column := Matrix{len(got), 1, got}
		ok := s.Solve(0, left, left, column)
		if got.AddScaled(Of(-1), want); !ok || column.Size() > 1e-28 {
			t.Errorf("%+v is off by %v", s, column.Size())
		}
	}
}

func TestDoublingSolvesRiccatiAndRefusesAnUnstableLoop(t *testing.T) {
	scalar := func(x float64) Matrix { return Matrix{1, 1, Vector{Of(x)}} }
	// X = 1 + 4X/(1 + X) and 4X − X² + 1 = 0 both give 2 + √5.
	var ar Arithmetic
	e := Riccati{scalar(2), scalar(1), scalar(1)}
	sampled, _ := ar.Cayley(e, 3)
	for _, e := range []Riccati{e, sampled} {
		if x, ok := ar.Double(t.Context(), e, 20); !ok || math.Abs(x.Data[0].Sub(Of(5).Sqrt()).Sub(Of(2)).Hi) > 1e-30 {
			t.Errorf("got %v, %v", x.Data, ok)
		}
	}
	if _, ok := ar.Double(t.Context(), Riccati{A: scalar(1), H: scalar(1)}, 100); ok {
		t.Error("a pole at 1 died out")
	}
}

func TestSlicedProductHas28Digits(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{8, 63, 64, 300} {
		a, b := NewMatrix(25, n), NewMatrix(26, n)
		for _, m := range []Matrix{a, b} {
			for i := range m.Data { // Large and of one sign, so that the sums use all their bits.
				m.Data[i] = Of(2.9 + 0.1*rng.Float64()).Div(Of(3)).Scale(math.Ldexp(1, 9*(i/n)-100))
			}
		}
		got, want := Arithmetic{Engine: kernel.New(1)}.Mul(a, b.T()), MatMul(a, b.T())
		for i, x := range want.Data {
			if off := math.Abs(got.Data[i].Sub(x).Hi / x.Hi); !(off < 1e-28) {
				t.Fatalf("depth %d: entry %d is off by %v", n, i, off)
			}
		}
	}
}
