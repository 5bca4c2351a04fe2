package objective_test

import (
	"testing"

	"github.com/optcert/optcert/examples"
	"github.com/optcert/optcert/pkg/objective"
)

// Tuned dynamics ask for this at every step of every path.
func BenchmarkLQRHessianNorm(b *testing.B) {
	for _, name := range []string{"scalar", "double-integrator", "unstable-mimo"} {
		b.Run(name, func(b *testing.B) {
			o, err := examples.LQR(b.Context(), name)
			if err != nil {
				b.Fatal(err)
			}
			z, _ := o.Optimum()
			z[0] += 0.1
			b.ReportAllocs()
			for b.Loop() {
				objective.HessianNorm(o, z)
			}
		})
	}
}
