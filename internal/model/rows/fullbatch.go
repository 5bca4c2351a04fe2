package rows

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/modal"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/certificate"
)

// separates reports that c needs a semidefinite program, but has no minibatch
// noise to couple the modes. The spectrum alone then decides it, at any rank.
func (m *Model) separates(c model.Case) bool { return c.Uncertain() && c.Batch == m.samples }

func (m *Model) spectrum() *modal.Model {
	values := make([]float64, len(m.h))
	for i, h := range m.h {
		values[i] = h.Hi
	}
	return modal.New(values, slices.Repeat([]float64{1}, len(values)), m.ZeroModes(), float64(m.samples))
}

// rounding bounds, with room to spare, the relative error of a float64 eigenvalue.
const rounding = 0x1p-51

// widen adds to c's first positive δ enough to cover that error.
func widen(c model.Case) model.Case {
	if c.Delta1 > 0 {
		c.Delta1 += 2 * rounding
	} else {
		c.Delta2 += 2 * rounding
	}
	return c
}

func (m *Model) proposeByMode(ctx context.Context, c model.Case, at model.Estimate, gap float64, o model.Options) (certificate.Proof, error) {
	proof, err := m.spectrum().Propose(ctx, widen(c), at, gap, o)
	if err != nil {
		return proof, err
	}
	return m.exact.join(proof, c)
}

func (m *Model) riskByMode(ctx context.Context, c model.Case, o model.Options, accept model.Accept) (float64, error) {
	// The spectrum's bound is tight for rounded eigenvalues, so it needs room for the exact ones.
	const room = 1 + 1e-13
	bound, err := m.spectrum().Risk(ctx, widen(c), o, func(bound float64, proof certificate.Proof) bool {
		joined, err := m.exact.join(proof, c)
		return err == nil && accept(room*bound, joined)
	})
	return room * bound, err
}

// join turns the spectrum's proof of widen(c) into the data's proof of c. Larger
// multipliers spread the room that widen made over the channel's input and output.
func (ex *exact) join(proof certificate.Proof, c model.Case) (certificate.Proof, error) {
	if wide := widen(c); c.Delta1 > 0 {
		proof.Multipliers[0] *= 1 + rounding/wide.Delta1
	} else {
		floats.Scale(1+rounding/wide.Delta2, proof.Multipliers[1:])
	}
	k := c.Optimizer.Order()
	n := k * len(proof.Blocks)
	p, bases := dd.NewMatrix(n, n), make([]dd.Matrix, len(proof.Blocks))
	for i, b := range proof.Blocks {
		bases[i] = dd.Matrix{Rows: k, Cols: k, Data: dd.VectorOf(b.Basis)}
		low := make([]float64, k*k)
		copy(low, b.PLow)
		for j, v := range b.P {
			p.Set(i*k+j/k, i*k+j%k, dd.Sum(v, low[j]))
		}
	}
	b, err := ex.block(p, bases)
	proof.Blocks = []certificate.Block{b}
	return proof, err
}
