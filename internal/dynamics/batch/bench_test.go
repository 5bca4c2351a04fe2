package batch

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/objective"
)

func benchmarkGradient(b *testing.B, o objective.Objective) {
	optimum, _ := o.Optimum()
	z, grad := kernel.Aligned(o.Dim()*MaxWidth), kernel.Aligned(o.Dim()*MaxWidth)
	for i := range z {
		z[i] = optimum[i/MaxWidth] + 1e-3
	}
	evaluate := Compile(o)(kernel.New(1))
	for b.Loop() {
		evaluate(Rows(z, MaxWidth), MaxWidth, grad, nil)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*MaxWidth), "ns/path")
}

func BenchmarkLogistic(b *testing.B) {
	for _, size := range [][2]int{{569, 30}, {569, 11}, {50, 2}, {5000, 200}} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			benchmarkGradient(b, randomLogistic(b, rand.New(rand.NewPCG(1, 1)), size[0], size[1]))
		})
	}
}

func BenchmarkLQR(b *testing.B) {
	for _, n := range []int{1, 4, maxLaneStates, maxLaneStates + 1, 16, 32} {
		b.Run(fmt.Sprint(n), func(b *testing.B) { benchmarkGradient(b, randomLQR(b, rand.New(rand.NewPCG(1, 1)), n, (n+1)/2, false)) })
	}
}
