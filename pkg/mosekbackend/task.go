package mosekbackend

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/optcert/optcert/internal/numeric/kernel"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/pkg/sdp"
)

// task is one of MOSEK's tasks. It keeps the first error of the calls that it checks.
type task struct {
	*api
	handle handle
	err    error
}

// withTask runs work on a new task, and deletes the task whatever happens.
func (e *environment) withTask(work func(*task) error) (err error) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.handle == 0 {
		return errClosed
	}
	t := &task{api: e.api}
	if err := e.failure(e.maketask(e.handle, 0, 0, &t.handle)); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, e.failure(e.deletetask(&t.handle))) }()
	return work(t)
}

// check records a failed call, with the task's own account of it.
func (t *task) check(code int32) {
	if t.err != nil {
		return
	}
	if t.err = t.failure(code); t.err != nil {
		var last int32
		var length int64
		detail := make([]byte, maxStringLen)
		if t.getlasterror64(t.handle, &last, int64(len(detail)), &length, detail) == 0 && last == code && text(detail) != "" {
			t.err = fmt.Errorf("%w: %s", t.err, text(detail))
		}
	}
}

func (e *environment) solve(ctx context.Context, p *sdp.Problem, s sdp.Settings, parameters map[string]string) (r *sdp.Result, err error) {
	if err := checkSize(p, s.MaxMemory); err != nil {
		return nil, err
	}
	m := &monitor{ctx: ctx, log: s.Log, progress: s.Progress, item: int(e.iterationItem)}
	var pinner runtime.Pinner
	pinner.Pin(m) // MOSEK holds its address until the task is deleted.
	defer pinner.Unpin()
	err = e.withTask(func(t *task) error {
		for name, value := range tuning(s) {
			_ = t.setOne(name, value) // A version may drop one, and the answer is checked anyway.
		}
		if err := t.set(parameters); err != nil {
			return err
		}
		t.watch(m)
		t.put(p)
		var termination int32
		if t.err == nil {
			t.check(t.optimizetrm(t.handle, &termination))
		}
		if err := cmp.Or(ctx.Err(), m.failure(), t.err); err != nil {
			return err
		}
		r, err = t.result(p, s, termination)
		return err
	})
	return r, err
}

// checkSize refuses a problem whose blocks cannot fit. What MOSEK needs beyond
// them depends on its factorization, and it reports a lack of that itself.
func checkSize(p *sdp.Problem, maxMemory int64) error {
	const copies = 4 // Y and S, here and in MOSEK.
	var numbers, order float64
	for _, b := range p.Blocks {
		numbers, order = numbers+b.Elements(), order+float64(b.Size)
	}
	if err := memory.Budget(maxMemory).Afford(copies*numbers, "its solution alone"); err != nil {
		return err
	}
	if largest := max(order, float64(len(p.C))); largest > math.MaxInt32 {
		return fault.Input("the problem has %.0f rows or variables; MOSEK takes at most %d", largest, math.MaxInt32)
	}
	return nil
}

// objective stands for the cost where a constraint's index is expected.
const objective = -1

// element is an entry of a lower triangle, in a constraint or the objective.
type element struct {
	con, row, col int32
	value         float64
}

// elements lists a block as MOSEK requires it: below the diagonal, and each place once.
func elements(list []element, b *sdp.Block) []element {
	add := func(con int, sign float64, entries []sdp.Entry) {
		for _, e := range entries {
			list = append(list, element{int32(con), int32(max(e.Row, e.Col)), int32(min(e.Row, e.Col)), sign * e.Value})
		}
	}
	add(objective, -1, b.Constant)
	for _, term := range b.Terms {
		add(term.Var, 1, term.Entries)
	}
	compare := func(a, b element) int { return int(cmp.Or(a.con-b.con, a.col-b.col, a.row-b.row)) }
	if !slices.IsSortedFunc(list, compare) {
		slices.SortStableFunc(list, compare)
	}
	return kernel.SumRepeats(list, compare, func(e *element) *float64 { return &e.value })
}

// triplets are elements as parallel arrays. A place is a scalar variable or a matrix variable.
type triplets struct {
	cons, places, rows, cols []int32
	values                   []float64
}

func (t *triplets) add(place int32, e element) {
	t.cons, t.places, t.values = append(t.cons, e.con), append(t.places, place), append(t.values, e.value)
	t.rows, t.cols = append(t.rows, e.row), append(t.cols, e.col)
}

// put states the dual of p. It makes no call with an empty array.
func (t *task) put(p *sdp.Problem) {
	var c, a, barC, barA triplets
	var scalars int32
	var orders []int32
	var list []element
	for k := range p.Blocks {
		b := &p.Blocks[k]
		list = elements(list[:0], b)
		for _, e := range list {
			switch {
			case b.Diagonal && e.con == objective:
				c.add(scalars+e.row, e)
			case b.Diagonal:
				a.add(scalars+e.row, e)
			case e.con == objective:
				barC.add(int32(len(orders)), e)
			default:
				barA.add(int32(len(orders)), e)
			}
		}
		if b.Diagonal {
			scalars += int32(b.Size)
		} else {
			orders = append(orders, int32(b.Size))
		}
	}
	t.check(t.putobjsense(t.handle, t.senseMinimize))
	if m := len(p.C); m > 0 {
		t.check(t.appendcons(t.handle, int32(m)))
		t.check(t.putconboundslice(t.handle, 0, int32(m), slices.Repeat([]int32{t.boundFixed}, m), p.C, p.C))
	}
	if n := int(scalars); n > 0 { // New variables are fixed at zero until they are bounded.
		t.check(t.appendvars(t.handle, scalars))
		t.check(t.putvarboundslice(t.handle, 0, scalars, slices.Repeat([]int32{t.boundLower}, n), make([]float64, n), slices.Repeat([]float64{infinity}, n)))
	}
	if len(orders) > 0 {
		t.check(t.appendbarvars(t.handle, int32(len(orders)), orders))
	}
	if n := len(c.values); n > 0 {
		t.check(t.putclist(t.handle, int32(n), c.places, c.values))
	}
	if n := len(a.values); n > 0 {
		t.check(t.putaijlist64(t.handle, int64(n), a.cons, a.places, a.values))
	}
	if n := len(barC.values); n > 0 {
		t.check(t.putbarc(t.handle, int64(n), barC.places, barC.rows, barC.cols, barC.values))
	}
	if n := len(barA.values); n > 0 {
		t.check(t.putbara(t.handle, int64(n), barA.cons, barA.places, barA.rows, barA.cols, barA.values))
	}
}
