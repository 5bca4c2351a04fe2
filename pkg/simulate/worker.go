package simulate

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/dynamics/batch"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// A worker is one thread's scratch space for moving a crowd's swarms.
type worker struct {
	*crowd
	engine   *kernel.Engine
	evaluate batch.Evaluator
	norms    batch.Norms // For a HessianTuning.
	room     int         // Lanes in the widest swarm.
	tiers    []*tier
	err      error

	tries, work      int               // Tries on this step, and in all.
	passed, left     [maxDepth + 1]int // Steps at each depth that passed, and that left the domain.
	opening          int               // The most halvings of a first step.
	began            float64           // The time at which this step did.
	final, measuring bool              // Whether this try may not be halved, and whether this step ends at a record.
	sameNorms        bool              // Whether the field keeps the Hessian norms of the last point.
	rejected         int               // Metropolis steps that stayed put.

	points, slopes, kick, mixed, change []float64 // n rows each.
	ratio, eta, above, below            []float64 // One row each.
	pair                                []float64 // Two rows.
	point, column, product              []float64 // For one path.
	g, sigma                            *mat.Dense
}

func (c *crowd) newWorker(engine *kernel.Engine) *worker {
	w := &worker{crowd: c, engine: engine, room: cap(c.swarms[0].paths)}
	for _, rows := range []*[]float64{&w.points, &w.slopes, &w.kick, &w.mixed, &w.change} {
		*rows = kernel.Aligned(max(c.n, c.sources) * w.room)
	}
	for _, row := range []*[]float64{&w.ratio, &w.eta, &w.above, &w.below} {
		*row = kernel.Aligned(w.room)
	}
	w.pair = kernel.Aligned(2 * w.room)
	w.point, w.column, w.product = make([]float64, len(c.start)), make([]float64, c.gainCols), make([]float64, c.n)
	if c.evaluator != nil {
		w.evaluate = c.evaluator(engine)
	}
	if c.langevin.HessianTuning != nil {
		w.norms = batch.NewNorms(c.langevin.Objective, w.evaluate, engine)
	}
	if c.gain != nil {
		w.g = mat.NewDense(c.n, c.gainCols, nil)
	}
	if c.langevin.Noise.Sigma != nil {
		w.sigma = mat.NewDense(c.n, c.sources, nil)
	}
	return w
}

func (w *worker) refuse(format string, args ...any) {
	if w.err == nil {
		w.err = fault.Input(format, args...)
	}
}

// begin puts a swarm at the start.
func (w *worker) begin(s *swarm) {
	start := w.start
	if w.frame != nil {
		start = w.frame.start
	}
	for i, x := range start {
		fill(s.rows(i, 1), x)
	}
	w.field(s, 0)
	w.gaps(s)
	h := s.note(noteH)[0]
	if batch.Column(w.product, s.f(), s.width(), 0); !valid.Finite(floats.Norm(w.product, 1)) || !valid.Finite(h) {
		w.refuse("at the start %v the drift is %v and h is %v; all must be finite", w.start, w.product, h)
	}
	fill(s.note(noteSpread), math.Inf(1))
	if h <= w.Level {
		fill(s.note(noteInside), w.tier(0).dt*w.share(0))
	} else {
		fill(s.note(noteEntry), math.Inf(1))
	}
}

// tracksH reports whether every step needs h.
func (w *worker) tracksH() bool {
	return w.measuring || w.Level > 0 || w.integrator == Metropolis || w.langevin.Rate != nil || w.tuned()
}

// measure copies h and |v|² to the crowd.
func (w *worker) measure(s *swarm) {
	first := int(s.paths[0])
	for j, h := range s.note(noteH)[:s.count] {
		if !valid.Finite(h) {
			s.lose(j)
		}
		w.h[first+j] = s.note(noteH)[j]
		if w.v2 != nil {
			batch.Column(w.product, s.v(), s.width(), j)
			w.v2[first+j] = floats.Dot(w.product, w.product)
		}
	}
}

// gaps sets h.
func (w *worker) gaps(s *swarm) {
	h := s.note(noteH)
	if w.evaluate != nil {
		w.evaluate(batch.Rows(w.position(s), s.width()), s.count, nil, h)
		return
	}
	for j := range s.count {
		if h[j] = math.NaN(); w.load(s, j) {
			h[j] = w.observe(w.point)
		}
	}
}

// load copies a path's state to w.point, and reports whether it is finite.
func (w *worker) load(s *swarm, j int) bool {
	batch.Column(w.point, s.x(), s.width(), j)
	return valid.Finite(floats.Sum(w.point))
}

// position returns z in the objective's coordinates.
func (w *worker) position(s *swarm) []float64 {
	if w.frame == nil {
		return s.z()
	}
	z := w.points[:len(s.z())]
	w.engine.Gemm(blas.Trans, blas.NoTrans, 1, w.frame.axes, batch.Rows(s.z(), s.width()), 0, batch.Rows(z, s.width()))
	return z
}

// field sets the drift, or the force if underdamped, from the state.
func (w *worker) field(s *swarm, t float64) {
	if w.evaluate == nil {
		w.userDrift(s, t)
		return
	}
	var h []float64
	if w.tracksH() {
		h = s.note(noteH)
	}
	width, f := s.width(), s.f()
	z := batch.Rows(w.position(s), width)
	slopes := f
	if w.frame != nil {
		slopes = w.slopes[:len(f)]
	}
	w.evaluate(z, s.count, slopes, h)
	if w.norms != nil && !w.sameNorms {
		w.norms(z, s.count, slopes, s.guess(), s.note(noteNorm))
	}
	if w.frame == nil {
		kernel.Scale(-1, f, f)
	} else {
		w.engine.Gemm(blas.NoTrans, blas.NoTrans, -1, w.frame.axes, batch.Rows(slopes, width), 0, batch.Rows(f, width))
	}
	if w.langevin.Rate != nil || w.tuned() {
		w.rates(s)
		multiplyRows(f, w.eta[:width])
	}
}

// rates sets each path's η, and its damping if that varies.
func (w *worker) rates(s *swarm) {
	rate, tuning, damping := w.langevin.Rate, w.langevin.Tuning, s.note(noteDamping)
	for j, h := range s.note(noteH)[:s.count] {
		switch {
		case !valid.Finite(h):
			w.eta[j] = math.NaN()
			continue
		case w.norms != nil:
			w.eta[j], damping[j] = w.langevin.HessianTuning(max(h, 0), s.note(noteNorm)[j])
		case tuning == nil:
			w.eta[j] = rate(max(h, 0))
		default:
			w.load(s, j)
			w.frame.restore(w.point)
			w.eta[j], damping[j] = tuning(w.point[:w.n], max(h, 0))
		}
		if !(w.eta[j] >= 0) {
			w.refuse("the learning rate is %v at h = %g; it must be at least 0", w.eta[j], h)
		}
		if !(damping[j] >= 0) && w.tuned() {
			w.refuse("the damping is %v at h = %g; it must be at least 0", damping[j], h)
		}
	}
}

func (w *worker) userDrift(s *swarm, t float64) {
	for j := range s.count {
		if w.load(s, j) {
			clear(w.product)
			w.drift(w.product, w.point, t)
		} else {
			fill(w.product, math.NaN())
		}
		batch.SetColumn(s.f(), s.width(), j, w.product)
	}
	if w.tracksH() {
		w.gaps(s)
	}
}

// noiseTerm returns G Σ(t) times the unit noise, as a scalar and n rows, which
// the next call may overwrite.
func (w *worker) noiseTerm(s *swarm, noise []float64, t float64) (scale float64, rows []float64) {
	given, width := &w.langevin.Noise, s.width()
	if w.noiseless() {
		rows = w.kick[:w.n*width]
		clear(rows)
		return 0, rows
	}
	variance := given.Covariance
	switch {
	case given.Schedule != nil:
		if variance = given.Schedule(t); !nonNegative(variance) {
			w.refuse("the covariance is %v at time %g; it must be finite and at least 0", variance, t)
		}
	case given.Sigma != nil:
		w.loadSigma(t)
		mixed := w.mixed[:w.n*width]
		w.engine.Gemm(blas.NoTrans, blas.NoTrans, 1, w.sigma.RawMatrix(), batch.Rows(noise, width), 0, batch.Rows(mixed, width))
		variance, noise = 1, mixed
	}
	if w.gain != nil {
		noise = w.applyGain(s, noise, t)
	}
	return math.Sqrt(variance), noise
}

func (w *worker) loadSigma(t float64) {
	sigma := w.langevin.Noise.Sigma(t)
	if err := w.checkSigma(sigma, t); err != nil {
		w.refuse("%w", err)
		return
	}
	if w.sigma.Copy(sigma); !valid.Finite(floats.Norm(w.sigma.RawMatrix().Data, 1)) {
		w.refuse("Sigma is not finite at time %g", t)
	}
}

func (w *worker) applyGain(s *swarm, noise []float64, t float64) []float64 {
	width, g := s.width(), w.g.RawMatrix().Data
	kick := w.kick[:w.n*width]
	for j := range s.count {
		if clear(g); w.load(s, j) {
			w.gain(w.g, w.point, t)
		}
		batch.Column(w.column, noise, width, j)
		for i := range w.n {
			sum := 0.0
			for k, x := range g[i*w.gainCols:][:w.gainCols] {
				sum += x * w.column[k]
			}
			kick[i*width+j] = sum
		}
	}
	return kick
}

// multiplyRows multiplies each lane of some rows by its factor.
func multiplyRows(rows, factors []float64) {
	for ; len(rows) > 0; rows = rows[len(factors):] {
		kernel.Mul(factors, rows, rows)
	}
}
