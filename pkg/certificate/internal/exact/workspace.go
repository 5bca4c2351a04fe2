package exact

import (
	"context"
	"errors"
	"math/big"
	"runtime"
	"sync/atomic"
)

// ErrExhausted means that a computation needed more than its [Allowance].
var ErrExhausted = errors.New("the allowance of work is used up")

// Allowance limits a computation.
type Allowance struct {
	// Work is in products of machine words.
	Work int64
	// Widest is the most machine words in one integer.
	Widest int
}

const (
	// callCost is the overhead of one multiplication, in products of words.
	callCost = 16
	// reportEvery is about a millisecond of work, after which a workspace consults the meter.
	reportEvery = 1 << 18
)

// Run calls compute and returns its error. If the context ends or the allowance is
// used up meanwhile, arithmetic returns at once with meaningless values. Run then
// discards compute's verdict, and returns the context's error or [ErrExhausted].
// If threads is positive, it limits the goroutines of the loops.
func Run(ctx context.Context, allowance Allowance, threads int, compute func(*Workspace) error) error {
	m := &meter{ctx: ctx, widest: allowance.Widest, threads: runtime.GOMAXPROCS(0)}
	if threads > 0 {
		m.threads = min(m.threads, threads)
	}
	m.left.Store(allowance.Work)
	verdict := compute(&Workspace{meter: m})
	if err := ctx.Err(); err != nil {
		return err
	}
	if m.stopped.Load() {
		return ErrExhausted
	}
	return verdict
}

// meter is the state of one Run, which its workspaces share.
type meter struct {
	ctx     context.Context
	left    atomic.Int64
	widest  int
	threads int
	stopped atomic.Bool
}

// Workspace is one goroutine's storage for exact arithmetic.
type Workspace struct {
	meter   *meter
	spent   int // work not yet reported to the meter
	scratch big.Int
	// nested is set inside a parallel loop. There the cores are already taken, and
	// matrices come from pool, of which the first used are live.
	nested bool
	pool   [][]big.Int
	used   int
}

// Running reports whether the arithmetic still means anything. A loop that
// ends only when it reaches some value must also end when this is false.
func (w *Workspace) Running() bool {
	if w.spent > reportEvery {
		w.report()
	}
	return !w.meter.stopped.Load()
}

func (w *Workspace) report() {
	if w.meter.left.Add(-int64(w.spent)) < 0 || w.meter.ctx.Err() != nil {
		w.meter.stopped.Store(true)
	}
	w.spent = 0
}

// multiply sets z to xy and counts the work.
func (w *Workspace) multiply(z, x, y *big.Int) *big.Int {
	w.spent += callCost + len(x.Bits())*len(y.Bits())
	return w.bounded(z.Mul(x, y))
}

// bounded returns z, and stops the run if z is too wide.
func (w *Workspace) bounded(z *big.Int) *big.Int {
	if len(z.Bits()) > w.meter.widest {
		w.meter.stopped.Store(true)
	}
	return z
}

// Zeros is a zero matrix.
func (w *Workspace) Zeros(rows, cols int) Matrix { return w.shaped(rows, cols, 0, nil) }

// shaped is a zero matrix with the given exponent and denominator.
func (w *Workspace) shaped(rows, cols, exp int, den *big.Int) Matrix {
	out := Matrix{rows: rows, cols: cols, rowStep: cols, colStep: 1, exp: exp, den: den}
	n := rows * cols
	if !w.nested {
		out.ints = make([]big.Int, n)
		return out
	}
	if w.used == len(w.pool) {
		w.pool = append(w.pool, nil)
	}
	if len(w.pool[w.used]) < n {
		w.pool[w.used] = make([]big.Int, n)
	}
	out.ints = w.pool[w.used][:n]
	w.used++
	for i := range out.ints {
		out.ints[i].SetBits(out.ints[i].Bits()[:0])
	}
	return out
}

// release reuses the storage of every matrix made since w.used was mark. Only
// this package calls it, where those matrices have gone out of scope.
func (w *Workspace) release(mark int) { w.used = mark }
