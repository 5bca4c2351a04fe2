//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func bestISA() isa {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA:
		return portable
	case x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512VL && x.HasBMI2:
		return avx512
	}
	return avx2
}

// The functions below call the assembly directly, not through a table, so that
// their arguments stay on the stack.

func product[T Float](s isa, p *panel[T]) {
	switch {
	case s == avx512 && is64[T]():
		product64AVX512(p.as64())
	case s == avx512:
		product32AVX512(p.as32())
	case s == avx2 && is64[T]():
		product64AVX2(p.as64())
	case s == avx2:
		product32AVX2(p.as32())
	default:
		productGo(p, 0, tileCols[T](s))
	}
}

func dots[T Float](s isa, p *panel[T]) {
	switch {
	case s == avx512 && is64[T]():
		dots64AVX512(p.as64())
	case s == avx512:
		dots32AVX512(p.as32())
	case s == avx2 && is64[T]():
		dots64AVX2(p.as64())
	case s == avx2:
		dots32AVX2(p.as32())
	default:
		dotsGo(s, p)
	}
}

func pack[T Float](s isa, p *panel[T]) {
	switch {
	case s == avx512 && is64[T]():
		pack64AVX512(p.as64())
	case s == avx512:
		pack32AVX512(p.as32())
	case s == avx2 && is64[T]():
		pack64AVX2(p.as64())
	case s == avx2:
		pack32AVX2(p.as32())
	default:
		packGo(p, tileCols[T](s))
	}
}

func transpose[T Float](s isa, p *panel[T]) {
	switch lanes := 32 / sizeOf[T](); {
	case s == portable || p.m < lanes || p.n < lanes/2:
		transposeGo(p)
	case is64[T]():
		transpose64AVX2(p.as64())
	default:
		transpose32AVX2(p.as32())
	}
}

func triangle(s isa, p *panel[float64], solve bool) {
	switch {
	case s == avx512 && solve:
		solve64AVX512(p)
	case s == avx512:
		apply64AVX512(p)
	case s == avx2 && solve:
		solve64AVX2(p)
	case s == avx2:
		apply64AVX2(p)
	default:
		triangleGo(s, p, solve)
	}
}

func symv(s isa, p *panel[float64]) {
	switch s {
	case avx512:
		symv64AVX512(p)
	case avx2:
		symv64AVX2(p)
	default:
		symvGo(s, p)
	}
}

func dot[T Float](s isa, x, y []T) T {
	switch {
	case s == portable:
		return dotGo(x, y)
	case is64[T]():
		return T(dot64AVX2(as[float64](x), as[float64](y)))
	}
	return T(dot32AVX2(as[float32](x), as[float32](y)))
}

func axpby[T Float](s isa, alpha T, x []T, beta T, y []T) {
	switch {
	case s == portable:
		axpbyGo(alpha, x, beta, y)
	case is64[T]():
		axpby64AVX2(float64(alpha), as[float64](x), float64(beta), as[float64](y))
	default:
		axpby32AVX2(float32(alpha), as[float32](x), float32(beta), as[float32](y))
	}
}

func scale[T Float](s isa, alpha T, x, y []T) {
	switch {
	case s == portable:
		scaleGo(alpha, x, y)
	case is64[T]():
		scale64AVX2(float64(alpha), as[float64](x), as[float64](y))
	default:
		scale32AVX2(float32(alpha), as[float32](x), as[float32](y))
	}
}

func mul[T Float](s isa, x, y, z []T) {
	switch {
	case s == portable:
		mulGo(x, y, z)
	case is64[T]():
		mul64AVX2(as[float64](x), as[float64](y), as[float64](z))
	default:
		mul32AVX2(as[float32](x), as[float32](y), as[float32](z))
	}
}
