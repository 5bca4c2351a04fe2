package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas/blas64"
)

func fused(t *testing.T, rows, cols int, data []float64) *Logistic {
	l := NewLogistic(blas64.General{Rows: rows, Cols: cols, Stride: cols, Data: data})
	if l == nil {
		t.Skip("this processor has no fused kernels")
	}
	return l
}

func TestFusedSigmoidKeepsItsDigits(t *testing.T) {
	fused(t, 1, 1, []float64{1})
	random := rand.New(rand.NewPCG(5, 6))
	for i, k := range bestLanes.tiles {
		tile := (i + 1) * Unit
		x := make([]float64, (1000+lookAhead)*tile)
		for i := range x {
			x[i] = random.NormFloat64() * math.Pow(10, 6*random.Float64()-3)
		}
		copy(x, []float64{0, 1e300, -1e300, math.NaN(), math.Inf(1), math.Inf(-1), 1023.99, -1075, 1 << 48, -1 << 60, 1.0 / 32, -1.0 / 32})
		got := slices.Clone(x)
		k.firstSlopes(make([]float64, tile), got[:1000*tile], make([]float64, 1000), tile, 1, 1, 1)
		for j, v := range x[:1000*tile] {
			want := 1 / (1 + math.Exp2(v))
			near(t, fmt.Sprint("the weight at ", v), got[j], want, 8e-16*want+1e-290)
		}
	}
}

func TestLogisticMatchesPlainSums(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	normals := func(n int) []float64 {
		x := make([]float64, n)
		for i := range x {
			x[i] = random.NormFloat64()
		}
		return x
	}
	for n := 1; n <= 3*passColumns+1; n++ {
		for _, rows := range []int{1, lookAhead + 1, panelRows + 1, stretch, 2*stretch + 1} {
			width := Unit * (1 + 2*random.IntN(2))
			s, z, grad, loss := normals(rows*n), normals(n*width), normals(n*width+1), normals(width)
			z[1] = math.NaN()
			guard := grad[n*width]
			fused(t, rows, n, s).Evaluate(z, grad[:n*width], loss, normals(LogisticScratch))
			near(t, "the number past the end", grad[n*width], guard, 0)
			for j := range width {
				sum, slope := 0.0, make([]float64, n)
				for row := range slices.Chunk(s, n) {
					margin := 0.0
					for k, x := range row {
						margin += x * z[k*width+j]
					}
					sum += math.Log1p(math.Exp(margin))
					for k, x := range row {
						slope[k] += x / (1 + math.Exp(-margin))
					}
				}
				near(t, "loss", loss[j], sum/float64(rows), 2e-14)
				for k, g := range slope {
					near(t, "slope", grad[k*width+j], g/float64(rows), 1e-14)
				}
			}
		}
	}
}

func TestPairedColumnsKeepTheirDigits(t *testing.T) {
	// The first column sets the weights, and all others are multiples of it. The
	// first takes the plain pass, so it is their reference.
	const rows, n = 569, 2*passColumns + 1
	random := rand.New(rand.NewPCG(9, 10))
	factors := []float64{1, 0, 1e-150, 1e150, -3, 1e-5, 7e4}
	for _, mean := range []float64{0, 50} {
		s, z, grad, square := make([]float64, rows*n), make([]float64, n*Unit), make([]float64, n*Unit), 0.0
		for row := range slices.Chunk(s, n) {
			x := mean + random.NormFloat64()*math.Exp(random.NormFloat64())
			square += x * x / rows
			for k := range row {
				row[k] = x * factors[k%len(factors)]
			}
		}
		copy(z, []float64{0, 1e-3, -0.1, 0.1, 1, -1, 30, -30})
		fused(t, rows, n, s).Evaluate(z, grad, nil, make([]float64, LogisticScratch))
		for i, g := range grad {
			factor := factors[i/Unit%len(factors)]
			near(t, fmt.Sprint("slope ", i), g, factor*grad[i%Unit], 8*0x1p-52*math.Abs(factor)*math.Sqrt(square))
		}
	}
}
