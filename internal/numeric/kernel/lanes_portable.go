package kernel

import "math"

func portableLanes() laneKernels {
	return laneKernels{normalsGo, sigmoidGo, softplusGo, squaresGo, runGo, nil}
}

// philox is Philox4x32-10 of Salmon, Moraes, Dror and Shaw (2011).
func philox(c0, c1, c2, c3 uint32, key uint64) (hi, lo uint64) {
	k0, k1 := uint32(key), uint32(key>>32)
	for range 10 {
		p, q := 0xD2511F53*uint64(c0), 0xCD9E8D57*uint64(c2)
		c0, c1, c2, c3 = uint32(q>>32)^c1^k0, uint32(q), uint32(p>>32)^c3^k1, uint32(p)
		k0, k1 = k0+0x9E3779B9, k1+0xBB67AE85
	}
	return uint64(c0)<<32 | uint64(c1), uint64(c2)<<32 | uint64(c3)
}

// normalsGo applies the Box-Muller map. The top 52 bits of each word give the
// radius and an angle in the right half-plane, and one more bit mirrors it.
func normalsGo(first, second []float64, paths []uint64, pair, key uint64) {
	const one = 0x3FF << 52
	for j, path := range paths {
		a, b := philox(uint32(path), uint32(pair), 0, 0, key)
		radius := math.Sqrt(-2 * math.Log(2-math.Float64frombits(one|a>>12)))
		sin, cos := math.Sincos(math.Pi * (math.Float64frombits(one|b>>12) - 1.5))
		first[j], second[j] = radius*sin, radius*cos*(1-2*float64(b&1))
	}
}

func sigmoidGo(x []float64) {
	for j, v := range x {
		x[j] = 1 / (1 + math.Exp2(-v))
	}
}

func softplusGo(dst, x []float64) {
	for j, v := range x {
		dst[j] = math.Ln2*max(v, 0) + math.Log1p(math.Exp2(-math.Abs(v)))
	}
}

func squaresGo(sum []float64, weight float64, rows []float64) {
	for ; len(rows) > 0; rows = rows[len(sum):] {
		for j, x := range rows[:len(sum)] {
			sum[j] += weight * x * x
		}
	}
}

func runGo(code []int32, slots []float64) {
	at := func(offset int32) *[Block]float64 { return (*[Block]float64)(slots[offset/8:]) }
	for len(code) > 0 {
		terms, dst, sum, scale := int(code[0]), at(code[1]), *at(code[2]), at(code[3])
		code = code[4:]
		if terms == divide {
			for j := range dst {
				dst[j] = sum[j] / scale[j]
			}
			continue
		}
		for range terms {
			a, b := at(code[0]), at(code[1])
			for j := range sum {
				sum[j] -= a[j] * b[j]
			}
			code = code[2:]
		}
		for j := range dst {
			dst[j] = sum[j] * scale[j]
		}
	}
}
