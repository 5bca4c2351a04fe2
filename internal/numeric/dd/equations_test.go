package dd

import (
	"math"
	"testing"
)

func TestSteinAndDoublingAgreeWithTheEquation(t *testing.T) {
	a, q := Matrix{2, 2, VectorOf([]float64{0.5, 3, -0.125, 0.25})}, Matrix{2, 2, VectorOf([]float64{2, 1, 1, 3})}
	p := q.Clone()
	if !Doubling(a.Clone(), Matrix{}, p, 20) {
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
	x := scalar(1) // X = 1 + 4X/(1 + X) gives 2 + √5.
	if !Doubling(scalar(2), scalar(1), x, 20) || math.Abs(x.Data[0].Sub(Of(5).Sqrt()).Sub(Of(2)).Hi) > 1e-30 {
		t.Errorf("got %v", x.Data)
	}
	if Doubling(scalar(1), Matrix{}, scalar(1), 100) {
		t.Error("a pole at 1 died out")
	}
}
