package kernel

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas/blas64"
)

func TestSparseMul(t *testing.T) {
	eachISA(t, func(r rig) {
		for _, cols := range []int{1, 3, 4, 16, 48, 61, 95} {
			for _, store := range []Store{Set, Add, SetReversed} {
				// C is the last rows of B, so later rows read earlier results.
				const rows, skip = 9, 3
				a, b := Sparse{First: []int32{0}}, r.random(skip+rows, cols)
				want := r.random(skip+rows, cols)
				each(want, func(i, j int, v *float64) { *v = b.Data[i*b.Stride+j] })
				for i := range rows {
					target, sum := skip+i, make([]float64, cols)
					switch store {
					case SetReversed:
						target = skip + rows - 1 - i
					case Add:
						copy(sum, rowOf(want, target))
					}
					for range i % 4 {
						col, value := r.rng.IntN(b.Rows), r.rng.NormFloat64()
						a.Push(int32(col), value)
						for j, x := range rowOf(want, col) {
							sum[j] += value * x
						}
					}
					a.EndRow()
					copy(rowOf(want, target), sum)
				}
				r.engines[0].SparseMul(a, b, store, View(b, skip, 0, rows, cols))
				each(want, func(i, j int, v *float64) {
					if got := b.Data[i*b.Stride+j]; !(math.Abs(got-*v) < 1e-12) || !math.IsNaN(b.Data[i*b.Stride+cols]) {
						r.Fatalf("%d columns, store %d: element (%d, %d) is %v, want %v", cols, store, i, j, got, *v)
					}
				})
			}
		}
	})
}

func TestSampleOuter(t *testing.T) {
	eachISA(t, func(r rig) {
		places, vectors := []Place{{0, 0}, {4, 1}, {2, 3}}, r.random(5, 6*Lanes)
		table := make([]float64, len(places)*Lanes)
		r.engines[0].SampleOuter(places, vectors, table)
		for k, got := range table {
			row, col := rowOf(vectors, int(places[k/Lanes].Row)), rowOf(vectors, int(places[k/Lanes].Col))
			var want float64
			for a := k % Lanes; a < vectors.Cols; a += 2 * Lanes {
				want += row[a]*col[a+Lanes] + col[a]*row[a+Lanes]
			}
			if !(math.Abs(got-want) < 1e-14) {
				r.Fatalf("value %d is %v, want %v", k, got, want)
			}
		}
	})
}

func TestSparseKernelsCheckIndices(t *testing.T) {
	eachISA(t, func(r rig) {
		e, one := r.engines[0], []float64{1}
		b := blas64.General{Rows: 2, Cols: 2 * Lanes, Stride: 2 * Lanes, Data: make([]float64, 4*Lanes)}
		c := r.random(1, 2*Lanes)
		for i, call := range []func(){
			func() { e.SparseMul(Sparse{[]int32{0, 1}, []int32{2}, one}, b, Set, c) },
			func() { e.SparseMul(Sparse{[]int32{0, 1}, []int32{-1}, one}, b, Set, c) },
			func() { e.SparseMul(Sparse{[]int32{0, 2}, []int32{0}, one}, b, Set, c) },
			func() { e.SampleOuter([]Place{{0, 2}}, b, c.Data) },
		} {
			func() {
				defer func() {
					if recover() == nil {
						r.Errorf("call %d did not panic", i)
					}
				}()
				call()
			}()
		}
	})
}

func TestSumRepeats(t *testing.T) {
	list := [][2]float64{{1, 0}, {2, 3}, {2, 4}, {3, 5}, {3, -5}, {4, 1}, {5, 2}, {5, -2}, {5, 6}}
	got := SumRepeats(list, func(a, b [2]float64) int { return int(a[0] - b[0]) }, func(e *[2]float64) *float64 { return &e[1] })
	if want := [][2]float64{{2, 7}, {4, 1}, {5, 6}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
