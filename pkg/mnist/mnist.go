package mnist

import (
	"bytes"
	"cmp"
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/dataset"
)

// The size of the training set.
const (
	Images  = 60000
	Side    = 28
	Classes = 10
)

// Credit names the data's authors.
const Credit = "MNIST is by Y. LeCun, C. Cortes and C. J. C. Burges."

// Options say where the files are and how much of them to take. The zero value
// takes all of the training set from the user's cache.
type Options struct {
	// Dir holds train-images-idx3-ubyte and train-labels-idx1-ubyte, with or
	// without gzip, itself or in MNIST/raw as torchvision leaves them.
	Dir string
	// First, if positive, keeps only that many images from the start.
	First int
	// Side is the side of an image: 28, or a divisor of it, which averages blocks
	// of pixels. Zero means 28.
	Side int
}

// Set is images with their digits.
type Set struct {
	// X has one image a row, with pixels divided by 255.
	X *mat.Dense
	// Y has a row of ten for each image, with a 1 at its digit.
	Y *mat.Dense
}

// Load reads the training set.
func Load(ctx context.Context, o Options) (*Set, error) { return original().load(ctx, o) }

func (s source) load(ctx context.Context, o Options) (*Set, error) {
	side := cmp.Or(o.Side, Side)
	if side < 1 || Side%side != 0 {
		return nil, fault.Input("the side of an image is %d; it must be 28, 14, 7, 4, 2 or 1", o.Side)
	}
	if o.First < 0 || o.First > Images {
		return nil, fault.Input("cannot take the first %d images; MNIST has 1 to %d", o.First, Images)
	}
	var matrices [2]*mat.Dense
	for i, f := range s.files {
		content, err := s.content(ctx, f, o.Dir)
		if err != nil {
			return nil, err
		}
		m, err := dataset.DecodeMatrix(ctx, bytes.NewReader(content), dataset.Options{First: o.First})
		if err != nil {
			return nil, err
		}
		matrices[i] = m.X
	}
	n, _ := matrices[0].Dims()
	set := &Set{X: shrink(matrices[0], side), Y: mat.NewDense(n, Classes, nil)}
	for i := range n {
		set.Y.Set(i, int(matrices[1].At(i, 0)), 1)
	}
	return set, nil
}

// shrink averages blocks of pixels and scales them to [0, 1]. It may overwrite x.
func shrink(x *mat.Dense, side int) *mat.Dense {
	n, _ := x.Dims()
	block, small := Side/side, x
	if block > 1 {
		small = mat.NewDense(n, side*side, nil)
		for i := range n {
			row := small.RawRowView(i)
			for j, v := range x.RawRowView(i) {
				row[j/Side/block*side+j%Side/block] += v
			}
		}
	}
	values := small.RawMatrix().Data
	for i := range values {
		values[i] /= float64(255 * block * block)
	}
	return small
}
