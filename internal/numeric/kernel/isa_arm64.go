//go:build !purego

package kernel

func bestISA() isa { return neon }

// wholeVectors rounds n down to a multiple of count NEON vectors on that
// instruction set, and to zero otherwise. Go does the remaining elements.
func wholeVectors[T Float](s isa, n, count int) int {
	if s != neon {
		return 0
	}
	return n &^ (count*16/sizeOf[T]() - 1)
}

func product[T Float](s isa, p *panel[T]) {
	n := wholeVectors[T](s, p.n, 1)
	switch {
	case n > 0 && is64[T]():
		product64NEON(p.as64())
	case n > 0:
		product32NEON(p.as32())
	}
	productGo(p, n, tileCols[T](s))
}

func dot[T Float](s isa, x, y []T) T {
	n := wholeVectors[T](s, len(x), 4)
	total := dotGo(x[n:], y[n:])
	if n == 0 {
		return total
	}
	var sums [16]T
	if is64[T]() {
		dot64NEON(as[float64](x[:n]), as[float64](y), (*[16]float64)(as[float64](sums[:])))
	} else {
		dot32NEON(as[float32](x[:n]), as[float32](y), (*[16]float32)(as[float32](sums[:])))
	}
	for _, v := range sums[:64/sizeOf[T]()] {
		total += v
	}
	return total
}

func axpby[T Float](s isa, alpha T, x []T, beta T, y []T) {
	n := wholeVectors[T](s, len(x), 4)
	switch {
	case n > 0 && is64[T]():
		axpby64NEON(float64(alpha), as[float64](x[:n]), float64(beta), as[float64](y))
	case n > 0:
		axpby32NEON(float32(alpha), as[float32](x[:n]), float32(beta), as[float32](y))
	}
	axpbyGo(alpha, x[n:], beta, y[n:])
}
