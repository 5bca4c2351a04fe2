package kernel

import (
	"slices"
	"testing"
)

// checkVectors uses small integers, on which every order of operations is exact.
func checkVectors[T Float](r rig) {
	for n := range 100 {
		x, y := make([]T, n), make([]T, n+1)
		y[n] = 99
		var sum T
		for i := range x {
			x[i], y[i] = T(r.rng.IntN(19)-9), T(r.rng.IntN(19)-9)
			sum += x[i] * y[i]
		}
		if inner, public := dot(r.isa, x, y), Dot(x, y); inner != sum || public != sum {
			r.Fatalf("length %d: dot products %v and %v, want %v", n, inner, public, sum)
		}
		expect := func(name string, element func(x, y T) T, calls ...func(y []T)) {
			want := slices.Clone(y)
			for i := range x {
				want[i] = element(x[i], y[i])
			}
			for _, call := range calls {
				got := slices.Clone(y)
				if call(got); !slices.Equal(got, want) {
					r.Fatalf("%s, length %d: got %v, want %v", name, n, got, want)
				}
			}
		}
		expect("Axpy", func(x, y T) T { return 3*x + y }, func(y []T) { Axpy(3, x, y) })
		expect("Axpby", func(x, y T) T { return 3*x - 2*y },
			func(y []T) { Axpby(3, x, -2, y) }, func(y []T) { axpby(r.isa, 3, x, -2, y) })
		expect("Scale", func(x, _ T) T { return 3 * x },
			func(y []T) { Scale(3, x, y) }, func(y []T) { scale(r.isa, 3, x, y) })
		expect("Mul", func(x, y T) T { return x * y },
			func(y []T) { Mul(x, y, y) }, func(y []T) { mul(r.isa, x, y, y) })
	}
}

func TestVectors64(t *testing.T) { eachISA(t, checkVectors[float64]) }
func TestVectors32(t *testing.T) { eachISA(t, checkVectors[float32]) }
