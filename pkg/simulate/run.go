package simulate

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/dynamics/batch"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// Run simulates an ensemble of paths. Its memory grows with the paths and the
// records, and not with the steps.
func Run(ctx context.Context, system System, settings Settings) (*Ensemble, error) {
	if system == nil {
		return nil, fault.Input("there is no system to simulate")
	}
	m, err := system.compile()
	if err != nil {
		return nil, err
	}
	if settings, err = settings.complete(m); err != nil {
		return nil, err
	}
	j := &job{model: m, Settings: settings, engine: kernel.New(settings.Threads)}
	defer j.engine.Close()
	p, bias, err := j.choosePlan(ctx)
	if err != nil {
		return nil, err
	}
	if j.noiseless() { // All paths are the same, and two have a standard error.
		j.Paths, j.Keep = min(j.Paths, 2), min(j.Keep, 1)
	}
	e, err := j.record(ctx, p)
	if err != nil {
		return nil, err
	}
	if e.Bias = bias; j.noiseless() {
		e.repeat(settings.Paths, settings.Keep)
	}
	return e, nil
}

// Path simulates one path. It records 1000 times by default, and ignores
// Settings.Paths and Settings.Keep.
func Path(ctx context.Context, system System, settings Settings) (Trajectory, error) {
	settings.Paths, settings.Keep, settings.Records = 1, 1, cmp.Or(settings.Records, 1000)
	e, err := Run(ctx, system, settings)
	if err != nil {
		return Trajectory{}, err
	}
	return e.Kept[0], nil
}

// A job is one call of Run.
type job struct {
	*model
	Settings
	engine *kernel.Engine
}

func (j *job) report(done, total int) {
	if j.Progress != nil {
		j.Progress(done, total)
	}
}

// record runs the ensemble that the user sees.
func (j *job) record(ctx context.Context, p plan) (*Ensemble, error) {
	c, err := j.newCrowd(ctx, p, j.Paths)
	if err != nil {
		return nil, err
	}
	records := min(j.Records, p.steps)
	e := &Ensemble{
		System: j.about, Seed: j.Seed, Paths: j.Paths, Integrator: p.integrator, Step: j.Time / float64(p.steps),
		Times: make([]float64, records+1), Probabilities: slices.Clone(j.Quantiles), Quantiles: make([][]float64, len(j.Quantiles)),
	}
	if p.frame != nil {
		e.SlowedTo = p.frame.ceiling
	}
	for range j.Keep {
		e.Kept = append(e.Kept, Trajectory{Times: e.Times, States: mat.NewDense(records+1, len(j.start), nil), H: make([]float64, records+1)})
	}
	if j.Level > 0 {
		e.Entry = &Entry{Level: j.Level}
	}
	ordered := make([]float64, j.Paths)
	for k := range e.Times {
		step := k * p.steps / records
		if err := c.advanceTo(step); err != nil {
			return nil, err
		}
		e.Times[k] = j.Time * (float64(step) / float64(p.steps))
		e.add(c, ordered)
		for i := range e.Kept {
			c.state(e.Kept[i].States.RawRowView(k), i)
			e.Kept[i].H[k] = c.h[i]
		}
		j.report(k, records)
	}
	e.Final, e.FinalH = mat.NewDense(j.Paths, len(j.start), nil), c.h
	for i := range j.Paths {
		c.state(e.Final.RawRowView(i), i)
	}
	if e.Entry != nil {
		e.Entry.finish(c)
	}
	return e, nil
}

// repeat makes an ensemble of equal paths larger.
func (e *Ensemble) repeat(paths, keep int) {
	for k, lost := range e.Lost {
		e.Lost[k] = min(lost, 1) * paths
	}
	state := e.Final.RawRowView(0)
	e.Paths, e.Final, e.FinalH = paths, mat.NewDense(paths, len(state), slices.Repeat(state, paths)), slices.Repeat(e.FinalH[:1], paths)
	for len(e.Kept) < keep {
		e.Kept = append(e.Kept, Trajectory{e.Times, mat.DenseCopyOf(e.Kept[0].States), slices.Clone(e.Kept[0].H)})
	}
	if e.Entry != nil {
		e.Entry.Times, e.Entry.Entered = slices.Repeat(e.Entry.Times[:1], paths), min(e.Entry.Entered, 1)*paths
	}
}

// add appends the statistics of the crowd's present state.
func (e *Ensemble) add(c *crowd, ordered []float64) {
	h, alive := estimate(c.h)
	e.H, e.Lost = append(e.H, h), append(e.Lost, e.Paths-alive)
	if c.v2 != nil {
		v2, _ := estimate(c.v2)
		e.V2 = append(e.V2, v2)
	}
	for i, v := range c.h {
		if ordered[i] = v; math.IsNaN(v) {
			ordered[i] = math.Inf(1)
		}
	}
	for i, p := range e.Probabilities {
		e.Quantiles[i] = append(e.Quantiles[i], quantile(ordered, p))
	}
	if e.Entry != nil {
		outside := floats.Count(func(h float64) bool { return h > c.Level }, ordered)
		e.Entry.Outside = append(e.Entry.Outside, float64(outside)/float64(e.Paths))
	}
}

func (e *Entry) finish(c *crowd) {
	var capped, outside []float64
	for _, s := range c.swarms {
		for j := range s.count {
			entry := s.note(noteEntry)[j]
			if entry <= c.Time {
				e.Entered++
			}
			e.Times, capped = append(e.Times, entry), append(capped, min(entry, c.Time))
			outside = append(outside, max(0, 1-s.note(noteInside)[j]/c.Time))
		}
	}
	e.Time, _ = estimate(capped)
	e.TimeOutside, _ = estimate(outside)
}

// A crowd is a number of paths that follow one plan, in swarms that threads
// take in turn.
type crowd struct {
	*job
	plan
	ctx     context.Context
	swarms  []swarm
	workers []*worker
	step    int
	h, v2   []float64 // For each path at the present step, with NaN if it is lost.
}

func (j *job) newCrowd(ctx context.Context, p plan, paths int) (*crowd, error) {
	c := &crowd{job: j, plan: p, ctx: ctx, h: make([]float64, paths), workers: make([]*worker, j.engine.Threads())}
	if j.underdamped() {
		c.v2 = make([]float64, paths)
	}
	// The grouping depends on the number of paths alone, and so do the results.
	size := min(batch.MaxWidth, (paths+63)/64*16)
	for first := 0; first < paths; first += size {
		s := j.newSwarm(size)
		s.resize(min(size, paths-first))
		for k := range s.paths {
			s.paths[k] = uint64(first + k)
		}
		c.swarms = append(c.swarms, s)
	}
	return c, c.each((*worker).begin)
}

// each runs body on every swarm, in parallel.
func (c *crowd) each(body func(*worker, *swarm)) error {
	c.engine.For(len(c.swarms), func(engine *kernel.Engine, i int) {
		w := &c.workers[engine.Worker()]
		if *w == nil {
			*w = c.newWorker(engine)
		}
		if (*w).err == nil {
			body(*w, &c.swarms[i])
		}
	})
	for _, w := range c.workers {
		if w != nil && w.err != nil {
			return w.err
		}
	}
	return c.ctx.Err()
}

// advanceTo moves all paths to the given step, and measures them there.
func (c *crowd) advanceTo(step int) error {
	from := c.step
	c.step = step
	return c.each(func(w *worker, s *swarm) {
		for k := from; k < step && w.err == nil && s.anyAlive(); k++ {
			w.measuring = k == step-1
			w.wholeStep(s, k)
		}
		w.measure(s)
	})
}

// state writes the present state of a path, in the user's coordinates.
func (c *crowd) state(dst []float64, path int) {
	size := c.swarms[0].count
	s := &c.swarms[path/size]
	batch.Column(dst, s.x(), s.width(), path%size)
	c.frame.restore(dst)
}
