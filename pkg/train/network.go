package train

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// Parameterization sets a network's initial weights and its layers' learning rates.
type Parameterization string

// The parameterizations. The zero value means SP.
const (
	// SP is the standard one, PyTorch's default: weights and biases start uniform
	// within ±1/√fan-in, and all have the same learning rate.
	SP Parameterization = "sp"
	// MuP is the maximal-update one for SGD, of Yang et al. (2022), as their package
	// mup sets it up from base width 1. See [newLayer].
	MuP Parameterization = "mup"
)

// maxWidth keeps the count of a network's tiles within an int.
const maxWidth = 1 << 28

// Model is a network's shape. The zero value is the linear model f(x) = Wx,
// which starts from W = 0.
type Model struct {
	// Hidden are the widths of the ReLU layers.
	Hidden           []int
	Parameterization Parameterization
	// Intercept gives the linear model a bias. A network always has biases.
	Intercept bool
}

// String describes the model in a few words.
func (m Model) String() string {
	switch {
	case len(m.Hidden) == 0 && m.Intercept:
		return "linear model with intercept"
	case len(m.Hidden) == 0:
		return "linear model"
	}
	widths := make([]string, len(m.Hidden))
	for i, w := range m.Hidden {
		widths[i] = strconv.Itoa(w)
	}
	kind := "SP"
	if m.Parameterization == MuP {
		kind = "μP"
	}
	return fmt.Sprintf("ReLU network %s, %s", strings.Join(widths, "-"), kind)
}

// layOut checks the model, and returns its network without the weights.
func (m Model) layOut(inputs, outputs int) (*Network, error) {
	switch p := m.Parameterization; {
	case p != "" && p != SP && p != MuP:
		return nil, fault.Input("parameterization %q is unknown; choose sp or mup", p)
	case p == MuP && len(m.Hidden) == 0:
		return nil, fault.Input("parameterization mup needs hidden layers; the linear model has none")
	}
	widths := slices.Concat([]int{inputs}, m.Hidden, []int{outputs})
	if i := slices.IndexFunc(widths, func(w int) bool { return w < 1 || w > maxWidth }); i >= 0 {
		return nil, fault.Input("a layer has width %d; it must be from 1 to %d", widths[i], maxWidth)
	}
	n := &Network{}
	for k := range len(widths) - 1 {
		l := newLayer(m, k, widths[k], widths[k+1])
		l.first = n.tiles
		n.layers, n.tiles = append(n.layers, l), l.tile(l.rowBlocks(), 0)
	}
	return n, nil
}

const side = kernel.TileSize

// blocks is the number of tiles that cover n rows or columns.
func blocks(n int) int { return (n + side - 1) / side }

// extent is how many of n rows or columns lie in the given block.
func extent(n, block int) int { return min(side, n-block*side) }

// A layer maps a row x to xW + b. W is in×out, in tiles, padded with zeros. The
// bias is one more row of tiles, whose input is the constant 1.
type layer struct {
	in, out int
	bias    bool
	// ofWeights and ofBiases say how each kind of parameter starts and learns.
	ofWeights, ofBiases scaling
	// first is the index of the layer's first tile among the network's.
	first int
}

// A scaling starts parameters uniform within ±bound, and multiplies their gradient by rate.
type scaling struct{ bound, rate float64 }

// newLayer returns layer k of a model. μP changes PyTorch's bound 1/√in, and the rate 1, to:
//
//	          weights          biases
//	          bound  rate      bound  rate
//	input     1/√in  out       1/√in  out
//	hidden    1/√in  out/in    1      out
//	output    1/in   1/in      1      1
//
// The package mup stores the output weights times in, gives them the rate in, and divides
// the layer's input by in, which is the same. It divides each weight decay by the rate,
// so here the rate multiplies the gradient of the loss alone.
func newLayer(m Model, k, in, out int) layer {
	fanIn, fanOut := float64(in), float64(out)
	standard := scaling{bound: 1 / math.Sqrt(fanIn), rate: 1}
	l := layer{in: in, out: out, bias: len(m.Hidden) > 0 || m.Intercept, ofWeights: standard, ofBiases: standard}
	switch {
	case m.Parameterization != MuP:
	case k == 0:
		l.ofWeights.rate, l.ofBiases.rate = fanOut, fanOut
	case k < len(m.Hidden):
		l.ofWeights.rate, l.ofBiases = fanOut/fanIn, scaling{bound: 1, rate: fanOut}
	default:
		l.ofWeights, l.ofBiases.bound = scaling{bound: 1 / fanIn, rate: 1 / fanIn}, 1
	}
	return l
}

// rowBlocks counts the layer's rows of tiles, the bias's included.
func (l *layer) rowBlocks() int {
	if l.bias {
		return blocks(l.in) + 1
	}
	return blocks(l.in)
}

// tile is the index of the tile in row i and column j of the layer.
func (l *layer) tile(i, j int) int { return l.first + i*blocks(l.out) + j }

// Network is a model with values for its parameters. Its methods may be called
// from several goroutines, as long as none trains it or sets its parameters.
type Network struct {
	layers []layer
	// tiles is the length of weights.
	tiles   int
	weights []kernel.Tile
}

// NewNetwork returns the model at the start of training.
func NewNetwork(m Model, inputs, outputs int, seed uint64) (*Network, error) {
	n, err := m.layOut(inputs, outputs)
	if err != nil {
		return nil, err
	}
	if err := afford(n.tiles, "the network"); err != nil {
		return nil, err
	}
	n.start(seed, new(arena))
	return n, nil
}

// start gives the network its initial weights, which for the linear model are zero.
func (n *Network) start(seed uint64, a *arena) {
	if n.weights = a.take(n.tiles); len(n.layers) == 1 {
		return
	}
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	random := rand.New(rand.NewChaCha8(key))
	for w, at := range n.entries(n.weights) {
		*w = float32(at.bound * (2*random.Float64() - 1))
	}
}

// A place says where a parameter stands.
type place struct {
	index int
	scaling
}

// entries visits tiles that are laid out as the weights, in the order of [Network.Parameters].
func (n *Network) entries(tiles []kernel.Tile) iter.Seq2[*float32, place] {
	return func(yield func(*float32, place) bool) {
		index := 0
		for _, l := range n.layers {
			for j := range l.out {
				for i := range l.in {
					if !yield(&tiles[l.tile(i/side, j/side)][i%side][j%side], place{index, l.ofWeights}) {
						return
					}
					index++
				}
			}
			for j := 0; l.bias && j < l.out; j++ {
				if !yield(&tiles[l.tile(blocks(l.in), j/side)][0][j%side], place{index, l.ofBiases}) {
					return
				}
				index++
			}
		}
	}
}

// Size is the number of parameters.
func (n *Network) Size() int {
	if n == nil {
		return 0
	}
	size := 0
	for _, l := range n.layers {
		if size += l.in * l.out; l.bias {
			size += l.out
		}
	}
	return size
}

// Parameters returns the parameters in the order of PyTorch's
// parameters_to_vector: for each layer, its outputs×inputs weights by rows, then its biases.
func (n *Network) Parameters() []float64 {
	if n == nil {
		return nil
	}
	return n.flatten(n.weights, 1)
}

func (n *Network) flatten(tiles []kernel.Tile, scale float64) []float64 {
	values := make([]float64, n.Size())
	for w, at := range n.entries(tiles) {
		values[at.index] = scale * float64(*w)
	}
	return values
}

// SetParameters is the inverse of [Network.Parameters].
func (n *Network) SetParameters(values []float64) error {
	if len(values) != n.Size() || len(values) == 0 {
		return fault.Input("got %d parameters; the network has %d", len(values), n.Size())
	}
	if i := slices.IndexFunc(values, func(v float64) bool { return !(math.Abs(v) <= largestValue) }); i >= 0 {
		return fault.Input("parameter %d is %v; it must be finite, and at most %g in size", i+1, values[i], largestValue)
	}
	for w, at := range n.entries(n.weights) {
		*w = float32(values[at.index])
	}
	return nil
}

func (n *Network) outputs() int { return n.layers[len(n.layers)-1].out }

// fits checks that the network can take the data.
func (n *Network) fits(d *Data) error {
	if n == nil || len(n.layers) == 0 {
		return fault.Input("there is no network; make it with NewNetwork")
	}
	if err := d.check(); err != nil {
		return err
	}
	if d.inputs != n.layers[0].in || d.outputs != n.outputs() {
		return fault.Input("the data has %d inputs and %d outputs; the network has %d and %d", d.inputs, d.outputs, n.layers[0].in, n.outputs())
	}
	return nil
}
