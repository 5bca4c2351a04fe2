package train

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/pkg/dataset"
)

// with runs work on a pass of width samples at a time. The work may hold so many copies of the weights.
func (n *Network) with(d *Data, s Settings, width, copies int, work func(*pass) error) error {
	if err := n.fits(d); err != nil {
		return err
	}
	width = min(width, d.samples)
	if err := cmp.Or(s.check(), afford(n.passTiles(width)+copies*n.tiles, "a pass through the network")); err != nil {
		return err
	}
	p := newPass(n, d, width, s.Threads, new(arena))
	defer p.engine.Close()
	return work(p)
}

// Loss returns the mean over the samples of ½‖f(x) − y‖².
func (n *Network) Loss(ctx context.Context, d *Data) (loss float64, err error) {
	err = n.with(d, Settings{}, lossSlab, 0, func(p *pass) error {
		loss, err = p.loss(ctx)
		return err
	})
	return loss, err
}

// Predict returns the outputs for the data's inputs, one sample a row.
func (n *Network) Predict(ctx context.Context, d *Data) (*mat.Dense, error) {
	var f *mat.Dense
	err := n.with(d, Settings{}, slab, 0, func(p *pass) error {
		values, err := memory.Make[float64](d.samples*d.outputs, "the outputs")
		if err != nil {
			return err
		}
		f = mat.NewDense(d.samples, d.outputs, values)
		return p.sweep(ctx, slab, func(int) error {
			for i, sample := range p.indices {
				for j := range d.outputs {
					f.Set(sample, j, float64(p.output(i, j/side)[j%side]))
				}
			}
			return nil
		})
	})
	return f, err
}

// Gradient returns the gradient of [Network.Loss], in the order of [Network.Parameters].
func (n *Network) Gradient(ctx context.Context, d *Data) (gradient []float64, err error) {
	const copies = 3 // One in float32, and one in float64.
	err = n.with(d, Settings{}, slab, copies, func(p *pass) error {
		err := p.sweep(ctx, slab, func(first int) error {
			p.residuals()
			p.backward(nil, first > 0)
			return nil
		})
		if err == nil {
			gradient = n.flatten(p.gradient, 1/float64(d.samples))
		}
		return err
	})
	return gradient, err
}

// Jacobian returns the derivatives of the outputs by the parameters, as
// certify.Jacobian takes them: each sample has a row for each output.
//
// Under [MuP] a column is multiplied by the root of its parameter's factor on
// the learning rate, so that a predicted rate is that of the [Config].
func (n *Network) Jacobian(ctx context.Context, d *Data, s Settings) (*mat.Dense, error) {
	if err := n.CheckJacobian(d); err != nil {
		return nil, err
	}
	values, err := memory.Make[float64](d.samples*d.outputs*n.Size(), "the Jacobian")
	if err != nil {
		return nil, err
	}
	values = values[:0]
	err = n.jacobianRows(ctx, d, s, func(row []float32) error {
		for _, v := range row {
			values = append(values, float64(v))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return mat.NewDense(d.samples*d.outputs, n.Size(), values), nil
}

// WriteJacobian writes [Network.Jacobian] as a NumPy .npy array of float32 with
// the shape samples × outputs × parameters, which the flag --data reads.
func (n *Network) WriteJacobian(ctx context.Context, w io.Writer, d *Data, s Settings) error {
	if err := n.CheckJacobian(d); err != nil {
		return err
	}
	if err := writeArrayHeader(w, "<f4", fmt.Sprintf("%d, %d, %d", d.samples, d.outputs, n.Size())); err != nil {
		return err
	}
	var encoded []byte
	return n.jacobianRows(ctx, d, s, func(row []float32) (err error) {
		if encoded, err = binary.Append(encoded[:0], binary.LittleEndian, row); err == nil {
			_, err = w.Write(encoded)
		}
		return err
	})
}

// writeArrayHeader starts a .npy file of version 1.0, whose values begin at byte 128.
func writeArrayHeader(w io.Writer, kind, shape string) error {
	fields := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", kind, shape)
	_, err := fmt.Fprintf(w, "\x93NUMPY\x01\x00\x76\x00%-117s\n", fields)
	return err
}

// CheckJacobian reports whether the Jacobian on d is small enough for the
// predictor to read, so that a larger one can be refused before training.
func (n *Network) CheckJacobian(d *Data) error {
	if err := n.fits(d); err != nil {
		return err
	}
	if most := dataset.MaxValues / (d.outputs * n.Size()); d.samples > most {
		return fault.Input("the Jacobian has %d samples × %d outputs × %d parameters; the limit is %d values, so take at most %d samples, or the Gram matrix",
			d.samples, d.outputs, n.Size(), dataset.MaxValues, most)
	}
	return nil
}

func (n *Network) jacobianRows(ctx context.Context, d *Data, s Settings, use func(row []float32) error) error {
	const copies = 3 // The gradient, the row, and the row's bytes for a file.
	return n.with(d, s, 1, copies, func(p *pass) error {
		row := make([]float32, n.Size())
		return p.sweep(ctx, 1, func(sample int) error {
			for output := range d.outputs {
				for block := range blocks(d.outputs) {
					clear(p.output(0, block))
				}
				p.output(0, output/side)[output%side] = 1
				p.backward(nil, false)
				for g, at := range n.entries(p.gradient) {
					row[at.index] = *g * float32(math.Sqrt(at.rate))
				}
				if err := use(row); err != nil {
					return err
				}
			}
			s.report(sample+1, d.samples)
			return nil
		})
	})
}
