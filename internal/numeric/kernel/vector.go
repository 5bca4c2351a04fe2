package kernel

// Float is an element type of the kernels.
type Float interface{ float32 | float64 }

// Dot returns x'y. As in all vector functions, y may be longer than x.
func Dot[T Float](x, y []T) T { return dot(bestISA(), x, prefix(y, len(x))) }

// Axpy sets y += alpha x.
func Axpy[T Float](alpha T, x, y []T) { axpby(bestISA(), alpha, x, 1, prefix(y, len(x))) }

// Axpby sets y = alpha x + beta y. It reads y even if beta is 0.
func Axpby[T Float](alpha T, x []T, beta T, y []T) {
	axpby(bestISA(), alpha, x, beta, prefix(y, len(x)))
}

// Scale sets y = alpha x. The two may be the same slice.
func Scale[T Float](alpha T, x, y []T) { scale(bestISA(), alpha, x, prefix(y, len(x))) }

// Mul sets z to the elementwise product of x and y, and may be either of them.
func Mul[T Float](x, y, z []T) { mul(bestISA(), x, prefix(y, len(x)), prefix(z, len(x))) }

// prefix is x[:n], but may not reach past the length of x.
func prefix[T Float](x []T, n int) []T { return x[:len(x):len(x)][:n] }
