package modal

import (
	"errors"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
)

var errConditioning = errors.New("a mode is too ill-conditioned for 32 digits")

// frame is one mode in a basis z = Tξ where its P is near I. Near critical
// damping, P rounded in the original basis would no longer prove anything.
type frame struct {
	k int
	// basis is T: upper triangular, and exactly representable in float64.
	basis dd.Matrix
	// a, b and c are the closed loop in that basis, and p is P.
	a, p dd.Matrix
	b, c dd.Vector
}

// riccati finds frames, reusing its storage from mode to mode.
type riccati struct {
	frame
	system                               control.Realization
	inverse, original, product, feedback dd.Matrix
	stein                                dd.Stein
	// columns holds the two right-hand sides of the Lyapunov equation, packed.
	columns  dd.Matrix
	gain, pb dd.Vector
}

func newRiccati(system control.Realization) *riccati {
	k := system.Order()
	packed := k * (k + 1) / 2
	matrix := func() dd.Matrix { return dd.NewMatrix(k, k) }
	vector := func() dd.Vector { return make(dd.Vector, k) }
	return &riccati{
		frame:  frame{k: k, basis: matrix(), a: matrix(), p: matrix(), b: vector(), c: vector()},
		system: system, inverse: matrix(), original: matrix(), product: matrix(), feedback: matrix(),
		stein: dd.Stein{Symmetric: true}, columns: dd.NewMatrix(packed, 2), gain: vector(), pb: vector(),
	}
}

// equation is ρ²P = AₕᵀPAₕ + q·CᵀC + LᵀL/(r − BᵀPB), where L = BᵀPAₕ + sC, for
// a [sector] around the curvature h. With r = 0 it is Lyapunov's, without the last term.
type equation struct {
	h, q, s, r dd.Float
	gap        float64
	// room is how far gap lies below the gap where the solution ceases to exist.
	room float64
}

// solve finds a basis and, in it, the smallest P.
func (f *riccati) solve(e equation) error {
	f.basis.SetIdentity()
	for i := range f.k {
		for j := range f.k {
			f.original.Set(i, j, dd.Product(f.system.B[i], f.system.C[j]).Mul(e.h).Add(dd.Of(f.system.A[i*f.k+j])))
		}
	}
	f.express()
	// With k poles together, the equation's condition grows as distance^(1 − 2k).
	// Approach the gap in stages that each cost at most 21 of the 32 digits.
	ratio := math.Pow(10, -21/float64(2*f.k-1))
	for distance := ratio; ; distance *= ratio {
		gap := e.gap
		last := distance*e.gap <= e.room
		if !last {
			gap *= 1 - distance
		}
		if _, ok := f.start(e, gap); !ok || !f.rebase() {
			return errConditioning
		}
		if last {
			break
		}
	}
	floor, ok := f.start(e, e.gap)
	if !ok {
		return errConditioning
	}
	if e.r.Hi > 0 {
		return f.iterate(e, floor)
	}
	return nil
}

// express writes the closed loop in the current basis.
func (f *riccati) express() {
	f.inverse.SetIdentity()
	f.inverse.DivideRight(f.basis)
	f.product.Mul(f.basis, f.original)
	f.a.Mul(f.product, f.inverse)
	clear(f.b)
	clear(f.c)
	for i := range f.k {
		for j := i; j < f.k; j++ {
			f.b[i] = f.b[i].Add(f.basis.At(i, j).Scale(f.system.B[j]))
			f.c[j] = f.c[j].Add(f.inverse.At(i, j).Scale(f.system.C[i]))
		}
	}
}

// rebase moves to the basis in which the current P is I, to rounding.
func (f *riccati) rebase() bool {
	if !f.p.Cholesky() {
		return false
	}
	f.product.Mul(f.p, f.basis)
	for i, x := range f.product.Data {
		f.basis.Data[i] = dd.Of(x.Hi)
	}
	f.express()
	return true
}

// start solves the Lyapunov equation with right-hand side q·CᵀC + floor·|ξ|², and
// returns floor. That term keeps P definite where C does not observe the state.
// It adds far less to BᵀPB than stepping back by room takes away.
func (f *riccati) start(e equation, gap float64) (floor dd.Float, ok bool) {
	if !f.lyapunov(f.a, gap, func(i, j int) dd.Float { return f.c[i].Mul(f.c[j]).Mul(e.q) }) {
		return floor, false
	}
	var seen, all float64
	f.eachEntry(func(index, i, j int) {
		weight := f.b[i].Mul(f.b[j])
		if i != j {
			weight = weight.Scale(2)
		}
		seen += weight.Mul(f.columns.At(index, 0)).Hi
		all += weight.Mul(f.columns.At(index, 1)).Hi
	})
	ratio := seen / all
	if !(ratio > 0) || math.IsInf(ratio, 0) { // The gradient never reaches θ.
		ratio = e.q.Hi
	}
	floor = dd.Of(1e-2 * e.room * ratio)
	f.combine(floor)
	return floor, true
}

// eachEntry visits the upper triangle in its packed order.
func (f *frame) eachEntry(visit func(index, i, j int)) {
	index := 0
	for i := range f.k {
		for j := i; j < f.k; j++ {
			visit(index, i, j)
			index++
		}
	}
}

// lyapunov solves ρ²P − aᵀPa = Q for the given Q, and for the Q of |ξ|².
func (f *riccati) lyapunov(a dd.Matrix, gap float64, q func(i, j int) dd.Float) bool {
	f.eachEntry(func(index, i, j int) {
		var norm dd.Float
		for s := 0; s <= i; s++ {
			norm = norm.Add(f.inverse.At(s, i).Mul(f.inverse.At(s, j)))
		}
		f.columns.Set(index, 0, q(i, j))
		f.columns.Set(index, 1, norm)
	})
	return f.stein.Solve(gap, a, a, f.columns)
}

// combine sets P to the first solution plus floor times the second.
func (f *riccati) combine(floor dd.Float) {
	f.eachEntry(func(index, i, j int) {
		x := f.columns.At(index, 0).Add(floor.Mul(f.columns.At(index, 1)))
		f.p.Set(i, j, x)
		f.p.Set(j, i, x)
	})
}

// iterate is Kleinman's iteration: fix the worst input v = Kz for the current P,
// and solve the Lyapunov equation of that loop. P rises to the smallest solution.
func (f *riccati) iterate(e equation, floor dd.Float) error {
	clear(f.gain)
	for range 100 {
		for i := range f.k {
			f.pb[i] = f.p.Row(i).Dot(f.b)
		}
		margin := e.r.Sub(f.pb.Dot(f.b))
		if !(margin.Hi > 0) {
			break
		}
		change := 0.0
		for j := range f.k {
			sum := e.s.Mul(f.c[j])
			for i := range f.k {
				sum = sum.Add(f.pb[i].Mul(f.a.At(i, j)))
			}
			sum = sum.Div(margin)
			change += square(sum.Sub(f.gain[j]).Hi)
			f.gain[j] = sum
		}
		// The equation's residual is margin·|ΔK|², and the slack to come is 2ρ·room.
		if change*margin.Hi <= 1e-2*e.room*(1-e.gap) {
			return nil
		}
		copy(f.feedback.Data, f.a.Data)
		for i := range f.k {
			f.feedback.Row(i).AddScaled(f.b[i], f.gain)
		}
		if !f.lyapunov(f.feedback, e.gap, func(i, j int) dd.Float {
			return f.c[i].Mul(f.c[j].Mul(e.q).Add(f.gain[j].Mul(e.s))).Add(f.gain[i].Mul(f.c[j].Mul(e.s).Sub(f.gain[j].Mul(e.r))))
		}) {
			break
		}
		f.combine(floor)
	}
	return errInfeasible
}

// newBlocks allocates a proof's blocks. Where the room is near float64's
// resolution, P needs its low digits too.
func newBlocks(n, k int, room float64) []certificate.Block {
	size, parts := k*k, 2
	if room < 1e-13 {
		parts = 3
	}
	storage := make([]float64, n*size*parts)
	take := func() []float64 {
		part := storage[:size:size]
		storage = storage[size:]
		return part
	}
	blocks := make([]certificate.Block, n)
	for i := range blocks {
		blocks[i].Basis, blocks[i].P = take(), take()
		if parts == 3 {
			blocks[i].PLow = take()
		}
	}
	return blocks
}

// store writes the frame's basis and P.
func (f *frame) store(block certificate.Block) {
	for i, x := range f.p.Data {
		block.Basis[i], block.P[i] = f.basis.Data[i].Hi, x.Hi
		if block.PLow != nil {
			block.PLow[i] = x.Lo
		}
	}
}

// clone returns a copy that the solver's next mode will not overwrite.
func (f *frame) clone() *frame {
	return &frame{k: f.k, basis: f.basis.Clone(), a: f.a.Clone(), p: f.p.Clone(), b: slices.Clone(f.b), c: slices.Clone(f.c)}
}
