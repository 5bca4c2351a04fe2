package train

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"sync"
	"unsafe"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/result"
)

// maxClasses is the most distinct labels that [OneHot] takes.
const maxClasses = 1 << 12

// largestValue keeps the product of two values finite in float32.
const largestValue = 1e18

// Data is a training set in float32. It never changes, so runs may share it.
type Data struct {
	samples, inputs, outputs int
	x, y                     []float32
	source                   result.Source
	// nullLoss is the loss of a model that always answers zero.
	nullLoss float64
	// digest names the content in the keys of saved cells.
	digest func() string
}

// NewData copies the inputs x and the targets y, which have one sample a row.
// If x is a dataset.Matrix, every result names its columns and label.
func NewData(x, y mat.Matrix) (*Data, error) {
	if valid.Nil(x) || valid.Nil(y) {
		return nil, fault.Input("training needs both inputs and targets")
	}
	d := &Data{source: result.SourceOf(x)}
	var targets int
	d.samples, d.inputs = x.Dims()
	if targets, d.outputs = y.Dims(); targets != d.samples {
		return nil, fault.Input("there are %d rows of inputs and %d of targets; each sample needs one of each", d.samples, targets)
	}
	var err error
	if d.x, err = toSingle("inputs", x); err != nil {
		return nil, err
	}
	if d.y, err = toSingle("targets", y); err != nil {
		return nil, err
	}
	return d.summarized(), nil
}

// First returns the first n samples, without copying them.
func (d *Data) First(n int) (*Data, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	if n < 1 || n > d.samples {
		return nil, fault.Input("cannot take the first %d samples; the data has 1 to %d", n, d.samples)
	}
	head := &Data{source: d.source, samples: n, inputs: d.inputs, outputs: d.outputs, x: d.x[:n*d.inputs], y: d.y[:n*d.outputs]}
	return head.summarized(), nil
}

// summarized fills in the fields that follow from the values.
func (d *Data) summarized() *Data {
	for _, v := range d.y {
		d.nullLoss += float64(v) * float64(v) / float64(2*d.samples)
	}
	d.digest = sync.OnceValue(func() string {
		h := sha256.New()
		for _, values := range [][]float32{d.x, d.y} {
			h.Write(bytesOf(values))
		}
		return fmt.Sprintf("%dx%dx%d %x", d.samples, d.inputs, d.outputs, h.Sum(nil))
	})
	return d
}

func bytesOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}

func toSingle(what string, m mat.Matrix) ([]float32, error) {
	rows, cols := m.Dims()
	if rows == 0 || cols == 0 {
		return nil, fault.Input("the %s are %d×%d; they need a row and a column", what, rows, cols)
	}
	values, err := memory.Make[float32](rows*cols, "the "+what)
	if err != nil {
		return nil, err
	}
	row, largest := make([]float64, cols), 0.0
	for i := range rows {
		for j, v := range mat.Row(row, i, m) {
			size := math.Abs(v)
			if !(size <= largestValue) {
				return nil, fault.Input("the %s hold %v in row %d, column %d; training is in float32, and needs finite values up to %g", what, v, i+1, j+1, largestValue)
			}
			if size > largest {
				largest = size
			}
			values[i*cols+j] = float32(v)
		}
	}
	if least := math.Sqrt(kernel.Tiny); 0 < largest && largest < least {
		return nil, fault.Input("the %s are at most %g in size; training is in float32, so scale them to above %.0g", what, largest, least)
	}
	return values, nil
}

// Dims returns the numbers of samples, inputs and outputs.
func (d *Data) Dims() (samples, inputs, outputs int) {
	if d == nil {
		return 0, 0, 0
	}
	return d.samples, d.inputs, d.outputs
}

func (d *Data) check() error {
	if d == nil || d.samples == 0 {
		return fault.Input("there is no data; make it with NewData")
	}
	return nil
}

// OneHot turns class labels, which are whole numbers, into targets: a column
// for each distinct label, in increasing order, that is 1 for its samples.
func OneHot(labels []float64) (*mat.Dense, error) {
	for i, label := range labels {
		if label != math.Trunc(label) || math.IsInf(label, 0) {
			return nil, fault.Input("label %d is %v; a class label must be a whole number", i+1, label)
		}
	}
	classes := slices.Compact(slices.Sorted(slices.Values(labels)))
	if len(classes) < 2 || len(classes) > maxClasses {
		return nil, fault.Input("the labels have %d distinct values; there must be 2 to %d classes", len(classes), maxClasses)
	}
	values, err := memory.Make[float64](len(labels)*len(classes), "the targets")
	if err != nil {
		return nil, err
	}
	y := mat.NewDense(len(labels), len(classes), values)
	for i, label := range labels {
		class, _ := slices.BinarySearch(classes, label)
		y.Set(i, class, 1)
	}
	return y, nil
}
