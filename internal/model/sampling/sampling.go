// Package sampling states how batches are drawn, and how much noise that makes.
package sampling

import (
	"fmt"

	"github.com/optcert/optcert/internal/fault"
)

// Kind is a way to draw batches. The zero value means Bernoulli.
type Kind string

// The ways to draw batches of b from N samples.
const (
	// Bernoulli lets each sample join each batch independently, with probability b/N.
	// A batch may be empty, and its sum is divided by b.
	Bernoulli Kind = "bernoulli"
	// Fixed draws exactly b different samples, afresh at each step.
	Fixed Kind = "fixed"
	// Shuffled cuts a new permutation into batches in each epoch. The last batch of an
	// epoch may be short, and is then dropped or, as in PyTorch, averaged over its own size.
	Shuffled Kind = "shuffled"
)

// Validate refuses an unknown kind, and dropping a last batch where there is none.
func (k Kind) Validate(dropLast bool) error {
	switch {
	case k != "" && k != Bernoulli && k != Fixed && k != Shuffled:
		return fault.Input("sampling %q is unknown; choose bernoulli, fixed or shuffled", k)
	case dropLast && k != Shuffled:
		return fault.Input("only shuffled epochs have a last batch to drop; choose that sampling")
	}
	return nil
}

// Measured reports whether the batches depend on each other, so that there is no small
// exact theory, and answers come from runs. A full batch is the same under every kind.
func (k Kind) Measured(batch, samples int) bool { return k == Shuffled && batch < samples }

// Variance describes independent batches. With Hⱼ the Hessian of sample j, H their
// mean and Ĥ a batch's, E[ĤWĤ] − HWH = (num/den)·(ΣHⱼWHⱼ/N − HWH) if centred, and
// otherwise the same without the last term. Both num and den are whole numbers.
// A shuffled batch, taken alone, is a fixed-size one.
func (k Kind) Variance(batch, samples int) (num, den float64, centred bool) {
	b, n := float64(batch), float64(samples)
	if k == "" || k == Bernoulli || batch == samples {
		return n - b, b * n, false
	}
	return n - b, b * (n - 1), true
}

// Words describes the batches. A batch of 0 leaves their size unsaid.
func (k Kind) Words(batch, samples int, dropLast bool) string {
	if batch == samples {
		return "full batch"
	}
	size := ""
	if batch > 0 {
		size = fmt.Sprintf(" of %d", batch)
	}
	switch k {
	case Fixed:
		return fmt.Sprintf("fixed-size batches%s from %d samples, drawn afresh", size, samples)
	case Shuffled:
		text := fmt.Sprintf("shuffled epochs of %d samples in batches%s", samples, size)
		if dropLast {
			return text + ", without a short last batch"
		} else if batch > 0 && samples%batch > 0 {
			return fmt.Sprintf("%s, with a last batch of %d", text, samples%batch)
		}
		return text
	}
	return fmt.Sprintf("Bernoulli batches%s from %d samples", size, samples)
}
