package train

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// CheckGram reports whether the Gram matrix on d is small enough to make and
// to use, so that a larger one can be refused before training.
func (n *Network) CheckGram(d *Data) error {
	if err := n.fits(d); err != nil {
		return err
	}
	if most := rows.MaxRank / d.outputs; d.samples > most {
		return fault.Input("the Gram matrix has %d samples × %d outputs; the limit is %d rows, so take at most %d samples", d.samples, d.outputs, rows.MaxRank, most)
	}
	order, units := float64(d.samples*d.outputs), 0.0
	for _, l := range n.layers {
		units += float64(l.in)
	}
	return memory.Budget(0).Afford(3*order*order+(order+float64(d.samples))*units+float64(n.Size()), "the Gram matrix")
}

// Gram returns JJᵀ for the J of [Network.Jacobian], as certify.Gram takes it, and never forms J.
//
// A layer's part of a row of J is the outer product of its input a with the derivative δ
// by its output. So two rows have the product (a·a′)(δ·δ′) there, and δ·δ′ in the biases.
func (n *Network) Gram(ctx context.Context, d *Data, s Settings) (*mat.Dense, error) {
	if err := cmp.Or(n.CheckGram(d), s.check()); err != nil {
		return nil, err
	}
	e := kernel.New(s.Threads)
	defer e.Close()
	weights, inputs := n.activations(e, d)
	order, k := d.samples*d.outputs, d.outputs
	gram, deltas, ofDeltas := dense.New(order, order), dense.New(order, k), dense.New(order, order)
	for row := range order {
		dense.Row(deltas, row)[row%k] = 1
	}
	for i, l := range slices.Backward(n.layers) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		ofInputs, ofBias := dense.Product(e, blas.NoTrans, blas.Trans, inputs[i], inputs[i]), 0.0
		if l.bias {
			ofBias = l.ofBiases.rate
		}
		e.Syrk(blas.Lower, blas.NoTrans, 1, deltas, 0, ofDeltas)
		for row := range order {
			sums, samples := dense.Row(gram, row), dense.Row(ofInputs, row/k)
			for other, v := range dense.Row(ofDeltas, row)[:row+1] {
				sums[other] += v * (l.ofWeights.rate*samples[other/k] + ofBias)
			}
		}
		if s.report(len(n.layers)-i, len(n.layers)); i > 0 {
			deltas = backThroughReLU(e, deltas, weights[i], inputs[i])
		}
	}
	e.Mirror(blas.Lower, gram)
	return mat.NewDense(order, order, gram.Data), nil
}

// activations returns each layer's weights, as outputs × inputs, and its input for each sample.
func (n *Network) activations(e *kernel.Engine, d *Data) (weights, inputs []blas64.General) {
	a, rest := dense.New(d.samples, d.inputs), n.Parameters()
	for i := range a.Data {
		a.Data[i] = float64(d.x[i])
	}
	for i, l := range n.layers {
		w := blas64.General{Rows: l.out, Cols: l.in, Stride: l.in, Data: rest[:l.out*l.in]}
		if weights, inputs = append(weights, w), append(inputs, a); i == len(n.layers)-1 {
			break
		}
		biases := rest[len(w.Data):][:l.out] // A hidden layer always has them.
		a, rest = dense.Product(e, blas.NoTrans, blas.Trans, a, w), rest[len(w.Data)+l.out:]
		for j, v := range a.Data {
			a.Data[j] = max(v+biases[j%l.out], 0)
		}
	}
	return weights, inputs
}

// backThroughReLU carries derivatives by a layer's output, several for each sample, to the output of the layer before.
func backThroughReLU(e *kernel.Engine, deltas, weights, inputs blas64.General) blas64.General {
	below := dense.Product(e, blas.NoTrans, blas.NoTrans, deltas, weights)
	for row := range below.Rows {
		for j, a := range dense.Row(inputs, row/(below.Rows/inputs.Rows)) {
			if a == 0 {
				dense.Row(below, row)[j] = 0
			}
		}
	}
	return below
}

// WriteGram writes [Network.Gram] as a NumPy .npy array of float64, which the flag --gram reads.
func (n *Network) WriteGram(ctx context.Context, w io.Writer, d *Data, s Settings) error {
	gram, err := n.Gram(ctx, d, s)
	if err != nil {
		return err
	}
	order, _ := gram.Dims()
	err = writeArrayHeader(w, "<f8", fmt.Sprintf("%d, %[1]d", order))
	for row := 0; row < order && err == nil; row++ {
		err = binary.Write(w, binary.LittleEndian, gram.RawRowView(row))
	}
	return err
}
