package train

import (
	"fmt"
	"testing"

	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/simulate"
)

func BenchmarkStep(b *testing.B) {
	p := newProblem(1024, 784, 10, Model{Hidden: []int{1000, 1000}})
	for _, batch := range []int{8, 32, 128, 512} {
		b.Run(fmt.Sprint(batch), func(b *testing.B) {
			t := must(NewTrainer(p.data, Config{Model: p.model, Optimizer: control.Nesterov(1e-4, 0.9), Batch: batch, Sampling: simulate.FixedSize}, Settings{}))
			defer t.Close()
			for b.Loop() {
				t.Step()
			}
		})
	}
}
