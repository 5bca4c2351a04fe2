package certificate

import (
	"cmp"
	"fmt"
	"math"
)

// The largest certificates that are checked.
const (
	// MaxStates is the most states per coordinate that an optimizer may have.
	MaxStates = 8
	// MaxModes is the most eigenvalues under isotropic noise.
	MaxModes = 1 << 22
	// MaxOrder is the largest order of P under row noise: states times columns.
	MaxOrder = 512
)

// maxWhole is the largest count. Up to it, float64 holds every whole number and its successor.
const maxWhole = 1<<53 - 1

// allowance is the work that a check may take, in products of machine words, and
// the most words in one of its integers. They are well above what ordinary
// numbers need, and keep a small file cheap.
func (c *Certificate) allowance() (work int64, widest int) {
	p := &c.Problem
	blocks, order := p.shape()
	widest = 1 << 24 / (order * order)
	numbers := int64(blocks) * int64(2*order*order+2)
	if c.Risk != nil {
		numbers *= 2
	}
	if p.Noise == Rows {
		numbers += int64(len(p.Data)) * int64(len(p.Data[0]))
		order = max(order, min(len(p.Data), len(p.Data[0]), MaxOrder))
	}
	return 1<<28 + numbers*int64(order+32)<<11, widest
}

// shape is the number of blocks in a proof, and their order.
func (p *Problem) shape() (blocks, order int) {
	k := len(p.Optimizer.B)
	switch {
	case p.Class != nil:
		return 1, p.liftedOrder(true)
	case p.Noise != Rows:
		return len(p.Eigenvalues), k
	case len(p.Subspace) > 0:
		return 1, k * len(p.Subspace[0])
	}
	return 1, k * len(p.Data[0])
}

// dimension is the sum of the counts. It is exact unless it exceeds maxWhole.
func (p *Problem) dimension() (d float64) {
	for _, n := range p.Counts {
		d += n
	}
	return d
}

func checkHeader(format string, version float64) error {
	if format != Format {
		return fmt.Errorf("format is %.40q; it must be %q", format, Format)
	}
	if version != Version {
		return fmt.Errorf("version is %v; only version %d is known", version, Version)
	}
	return nil
}

// validate checks every size and range, so that the arithmetic can rely on them.
func (c *Certificate) validate() error {
	if c == nil {
		return reject("there is no certificate")
	}
	if err := checkHeader(c.Format, float64(c.Version)); err != nil {
		return reject("%v", err)
	}
	if !(0 < c.Gap && c.Gap <= 1) {
		return reject("gap is %v; it must be above 0 and at most 1", c.Gap)
	}
	if c.Problem.Noise == Additive || c.Problem.Class != nil || c.Sensitivity != nil {
		return c.validateClass()
	}
	if err := c.Problem.validate(); err != nil {
		return err
	}
	blocks, order := c.Problem.shape()
	err := c.Proof.validate("proof", blocks, order)
	if r := c.Risk; r != nil {
		return cmp.Or(err, nonNegative("risk.label_noise", r.LabelNoise), nonNegative("risk.bound", r.Bound),
			r.Proof.validate("risk.proof", blocks, order))
	}
	return err
}

func (p *Problem) validate() error {
	if err := cmp.Or(p.Optimizer.validate(),
		whole("samples", p.Samples, 1, maxWhole), whole("batch", p.Batch, 1, p.Samples), whole("zero_modes", p.ZeroModes, 0, maxWhole),
		nonNegative("delta1", p.Delta1), nonNegative("delta2", p.Delta2)); err != nil {
		return err
	}
	if p.ZeroModes > 0 && p.Delta2 > 0 && !p.RangeOnly {
		return reject("delta2 is %v, which couples the %v zero modes to the rest; they can be left out only with range_only", p.Delta2, p.ZeroModes)
	}
	switch p.Noise {
	case Isotropic:
		return p.validateSpectrum()
	case Rows:
		return p.validateData()
	}
	return reject("noise is %.40q; it must be %q, %q or %q", p.Noise, Isotropic, Rows, Additive)
}

func (o Optimizer) validate() error {
	k := len(o.B)
	if k < 1 || k > MaxStates {
		return reject("the optimizer has %d states; it must have 1 to %d", k, MaxStates)
	}
	return cmp.Or(table("optimizer.A", o.A, k, k), list("optimizer.B", o.B, k), list("optimizer.C", o.C, k))
}

func (p *Problem) validateSpectrum() error {
	switch modes := len(p.Eigenvalues); {
	case len(p.Data) > 0 || len(p.Subspace) > 0 || p.Outputs != 0:
		return reject("isotropic noise takes no data, outputs or subspace")
	case modes == 0:
		return reject("isotropic noise needs eigenvalues")
	case modes > MaxModes:
		return fmt.Errorf("%w: it has %d modes, and the limit is %d", ErrTooLarge, modes, MaxModes)
	case len(p.Counts) != modes:
		return reject("there are %d counts for %d eigenvalues", len(p.Counts), modes)
	}
	for i, h := range p.Eigenvalues {
		if !(h > 0 && finite(h)) {
			return reject("eigenvalue %d is %v; it must be positive and finite", i+1, h)
		}
		if err := whole("a count", p.Counts[i], 1, maxWhole); err != nil {
			return err
		}
	}
	if d := p.dimension(); d > p.Samples {
		return reject("the counts add up to %v, above the %v samples", d, p.Samples)
	}
	return nil
}

func (p *Problem) validateData() error {
	if len(p.Eigenvalues) > 0 || len(p.Counts) > 0 {
		return reject("row noise takes no eigenvalues or counts")
	}
	if len(p.Data) == 0 || len(p.Data[0]) == 0 {
		return reject("row noise needs data")
	}
	rows, cols := len(p.Data), len(p.Data[0])
	if err := cmp.Or(whole("outputs", p.Outputs, 1, float64(rows)), table("data", p.Data, rows, cols)); err != nil {
		return err
	}
	if p.Samples*p.Outputs != float64(rows) {
		return reject("data has %d rows, not %v samples times %v outputs", rows, p.Samples, p.Outputs)
	}
	kept := cols
	if len(p.Subspace) > 0 {
		if kept = len(p.Subspace[0]); kept < 1 || kept > cols {
			return reject("subspace has %d columns; it must have 1 to %d", kept, cols)
		}
		if err := table("subspace", p.Subspace, cols, kept); err != nil {
			return err
		}
	}
	if p.ZeroModes != float64(cols-kept) {
		return reject("zero_modes is %v, but %d of the data's %d directions are left out", p.ZeroModes, cols-kept, cols)
	}
	if _, order := p.shape(); order > MaxOrder {
		return fmt.Errorf("%w: P has order %d, and the limit is %d", ErrTooLarge, order, MaxOrder)
	}
	return nil
}

func (p *Proof) validate(name string, blocks, order int) error {
	for _, lambda := range p.Multipliers {
		if err := nonNegative("a multiplier", lambda); err != nil {
			return fmt.Errorf("%w (in %s)", err, name)
		}
	}
	if len(p.Weights) > 0 {
		return reject("%s has weights, which only a class takes", name)
	}
	return p.validateBlocks(name, blocks, order)
}

func (p *Proof) validateBlocks(name string, blocks, order int) error {
	if len(p.Blocks) != blocks {
		return reject("%s has %d blocks; it must have %d", name, len(p.Blocks), blocks)
	}
	for i, b := range p.Blocks {
		err := cmp.Or(list("basis", b.Basis, order*order), symmetric("P", b.P, order))
		if len(b.PLow) > 0 {
			err = cmp.Or(err, symmetric("P_low", b.PLow, order))
		}
		if err != nil {
			return fmt.Errorf("%w (in block %d of %s)", err, i+1, name)
		}
	}
	return nil
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func nonNegative(name string, x float64) error {
	if !(x >= 0 && finite(x)) {
		return reject("%s is %v; it must be finite and at least 0", name, x)
	}
	return nil
}

func whole(name string, x, least, most float64) error {
	if !(least <= x && x <= most && x == math.Trunc(x)) {
		return reject("%s is %v; it must be a whole number from %.0f to %.0f", name, x, least, most)
	}
	return nil
}

func list(name string, values []float64, n int) error {
	if len(values) != n {
		return reject("%s holds %d numbers; it must hold %d", name, len(values), n)
	}
	for _, x := range values {
		if !finite(x) {
			return reject("%s holds %v; every number must be finite", name, x)
		}
	}
	return nil
}

func table(name string, values [][]float64, rows, cols int) error {
	if len(values) != rows {
		return reject("%s has %d rows; it must have %d", name, len(values), rows)
	}
	for i, row := range values {
		if err := list(name, row, cols); err != nil {
			return fmt.Errorf("%w (in row %d)", err, i+1)
		}
	}
	return nil
}

func symmetric(name string, values []float64, order int) error {
	if err := list(name, values, order*order); err != nil {
		return err
	}
	for i := range order {
		for j := range i {
			if values[i*order+j] != values[j*order+i] {
				return reject("%s is not symmetric at row %d, column %d", name, i+1, j+1)
			}
		}
	}
	return nil
}
