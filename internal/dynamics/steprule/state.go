package steprule

import "github.com/optcert/optcert/internal/numeric/kernel"

// A State holds a rule's states for many weights: one row for each, and the weights first.
type State[T kernel.Float] [][]T

// AtRest returns the state of a rule at rest at theta, which it keeps.
func AtRest[T kernel.Float](r *Rule, theta []T) State[T] {
	x := State[T]{theta}
	for range r.B[1:] {
		x = append(x, make([]T, len(theta)))
	}
	return x
}

// Step sets x = Ax + Bg for the len(g) weights that start at from. Old is scratch
// space of x's shape. It may lack the last row, and every row if A is upper triangular.
func (x State[T]) Step(r *Rule, from int, g []T, old State[T]) {
	k, to := len(x), from+len(g)
	for i, row := range x {
		row = row[from:to]
		for below := i + 1; below < k; below++ {
			if r.A[below*k+i] != 0 { // A later row needs the old value.
				copy(old[i][from:to], row)
				break
			}
		}
		kernel.Axpby(T(r.B[i]), g, T(r.A[i*k+i]), row)
		for j, a := range r.A[i*k : (i+1)*k] {
			if a != 0 && j < i {
				kernel.Axpy(T(a), old[j][from:to], row)
			} else if a != 0 && j > i {
				kernel.Axpy(T(a), x[j][from:to], row)
			}
		}
	}
}

// Scratch returns the space that Step needs for n weights.
func Scratch[T kernel.Float](r *Rule, n int) State[T] {
	if len(r.B) <= 2 && r.Rests {
		return nil
	}
	return AtRest(r, make([]T, n))
}

// Flush zeroes entries below the given size. They would soon be subnormal, and so
// slow on many processors.
func (x State[T]) Flush(below T) {
	for _, row := range x {
		for i, v := range row {
			if -below < v && v < below {
				row[i] = 0
			}
		}
	}
}
