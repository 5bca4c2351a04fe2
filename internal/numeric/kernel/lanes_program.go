package kernel

// Block is the number of lanes that a [Machine] works on.
const Block = 16

// A Slot names a value of a [Program]. It is the value's offset in bytes.
type Slot int32

// Every program starts with these constants. The zero Slot is the number 0, so
// a new matrix of slots is the zero matrix.
const (
	Zero Slot = iota * slotBytes
	One
	MinusOne
)

const (
	slotBytes = 8 * Block
	divide    = -1
)

// A Term is the product of two values.
type Term [2]Slot

// A Program is straight-line arithmetic, built once for a problem's sizes and
// sparsity. An instruction is the words (terms, dst, first, scale) and then a
// pair of slots for each term. It sets dst = (first − Σ ab)·scale, or
// first/scale if terms is divide.
type Program struct {
	code      []int32
	initial   []float64
	constants map[float64]Slot
}

// NewProgram returns a program with no instructions.
func NewProgram() *Program {
	return &Program{initial: []float64{0, 1, -1}, constants: map[float64]Slot{0: Zero, 1: One, -1: MinusOne}}
}

// Input returns a new slot, for the caller to fill before each run.
func (p *Program) Input() Slot {
	p.initial = append(p.initial, 0)
	return Slot((len(p.initial) - 1) * slotBytes)
}

// Constant returns a slot that holds x.
func (p *Program) Constant(x float64) Slot {
	s, ok := p.constants[x]
	if !ok {
		s = p.Input()
		p.initial[s/slotBytes], p.constants[x] = x, s
	}
	return s
}

// Reduce returns (first − Σ terms)·scale. Work on [Zero] is left out.
func (p *Program) Reduce(first Slot, terms []Term, scale Slot) Slot {
	var pairs []int32
	for _, t := range terms {
		if t[0] != Zero && t[1] != Zero {
			pairs = append(pairs, int32(t[0]), int32(t[1]))
		}
	}
	if len(pairs) == 0 && (first == Zero || scale == One) {
		return first
	}
	dst := p.Input()
	p.code = append(append(p.code, int32(len(pairs)/2), int32(dst), int32(first), int32(scale)), pairs...)
	return dst
}

// Sum returns Σ terms.
func (p *Program) Sum(terms []Term) Slot { return p.Reduce(Zero, terms, MinusOne) }

// Inverse returns 1/x.
func (p *Program) Inverse(x Slot) Slot {
	dst := p.Input()
	p.code = append(p.code, divide, int32(dst), int32(One), int32(x))
	return dst
}

// A Machine runs a finished program on [Block] lanes. It serves one goroutine.
type Machine struct {
	code  []int32
	slots []float64
}

// NewMachine returns a machine for the instructions that p has now.
func (p *Program) NewMachine() *Machine {
	m := &Machine{code: p.code, slots: Aligned(len(p.initial) * Block)}
	for i := range m.slots {
		m.slots[i] = p.initial[i/Block]
	}
	return m
}

// At returns the lanes of a slot.
func (m *Machine) At(s Slot) *[Block]float64 { return (*[Block]float64)(m.slots[s/8:]) }

// Run executes the program.
func (m *Machine) Run() { bestLanes.run(m.code, m.slots) }

// Aligned returns n zeros that start on a cache line.
func Aligned(n int) []float64 { return new(buffer[float64]).get(n) }
