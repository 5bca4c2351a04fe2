package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/store"
	"github.com/optcert/optcert/internal/numeric/jobs"
	"github.com/optcert/optcert/pkg/control"
)

// MaxCells is the most runs in one sweep.
const MaxCells = 1_000_000

// cellVersion is part of every key. Raise it with any change that alters a run's outcome.
const cellVersion = 1

// Grid is every combination of a model, an optimizer, a batch size and a
// learning rate. An empty list means the value in Config.
type Grid struct {
	Config
	Models     []Model
	Optimizers []control.Optimizer
	Batches    []int
	// LRs replace each optimizer's learning rate.
	LRs []float64
}

// Configs lists the runs, with the learning rate changing fastest and the model slowest.
func (g Grid) Configs() ([]Config, error) {
	models, optimizers, batches := listOr(g.Models, g.Model), listOr(g.Optimizers, g.Optimizer), listOr(g.Batches, g.Batch)
	if n := float64(len(models)) * float64(len(optimizers)) * float64(len(batches)) * float64(max(1, len(g.LRs))); n > MaxCells {
		return nil, fault.Input("the sweep has %.0f cells; the limit is %d", n, MaxCells)
	}
	var configs []Config
	c := g.Config
	for _, c.Model = range models {
		for _, o := range optimizers {
			for _, c.Batch = range batches {
				c.Optimizer = o
				for _, c.Optimizer.LR = range listOr(g.LRs, o.LR) {
					configs = append(configs, c)
				}
			}
		}
	}
	return configs, nil
}

func listOr[T any](list []T, fallback T) []T {
	if len(list) == 0 {
		return []T{fallback}
	}
	return list
}

// Shard is part Index of Count of a sweep, counted from 1. The parts are
// disjoint, and mix cheap and costly cells. The zero value is the whole sweep.
type Shard struct{ Index, Count int }

// SweepSettings say how a sweep is done. The zero value works, and saves nothing.
type SweepSettings struct {
	Settings
	// Cache is the folder in which each finished cell is saved, and looked for.
	// Any number of sweeps may share it at once. See [DefaultCache].
	Cache string
	// Merge lists further folders to look in, such as the caches of shards. What
	// is found there is copied to Cache.
	Merge []string
	Shard Shard
}

// DefaultCache returns the folder for cells in the user's cache.
func DefaultCache() (string, error) { return store.UserCache("cells") }

func (s SweepSettings) check() error {
	if s.Shard != (Shard{}) && (s.Shard.Index < 1 || s.Shard.Index > s.Shard.Count) {
		return fault.Input("shard %d/%d does not exist; in i/n, i must be from 1 to n", s.Shard.Index, s.Shard.Count)
	}
	for _, dir := range s.Merge {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fault.Input("cannot merge %q: there is no such folder", dir)
		}
	}
	if info, err := os.Stat(s.Cache); err == nil && !info.IsDir() {
		return fault.Input("the cache %q is a file; it must be a folder", s.Cache)
	}
	return s.Settings.check()
}

// Cell is one run of a sweep.
type Cell struct {
	// Config has its defaults filled in.
	Config Config
	Outcome
	// Done is false for a cell that belongs to another shard, or was interrupted.
	Done bool
	// Reused says that the outcome was found saved.
	Reused bool
}

// Table is the result of a sweep.
type Table struct {
	// Cells are in the order of [Grid.Configs].
	Cells []Cell
	// Damaged counts the saved cells that were unreadable, and so were not used.
	Damaged int
	// SaveErr is the first failure to save a cell, such as a full disk. The sweep
	// goes on after one, and Cells lacks nothing.
	SaveErr error
}

// Sweep runs every cell of a grid that is not saved already, several at a time.
// A cell's outcome is that of [Run]. If the sweep is cancelled, the table of the
// finished cells is returned with the error.
func Sweep(ctx context.Context, d *Data, g Grid, s SweepSettings) (*Table, error) {
	configs, err := g.Configs()
	if err = cmp.Or(err, s.check()); err != nil {
		return nil, err
	}
	w := &sweeper{data: d, settings: s, table: Table{Cells: make([]Cell, len(configs))}, initial: map[string]func() (float64, error){}}
	for i, c := range configs {
		if w.table.Cells[i].Config, _, err = c.resolve(d); err != nil {
			return nil, err
		}
	}
	// A fixed shuffle balances the shards, and makes the time so far a fair guide to the time left.
	var todo []*Cell
	for turn, i := range rand.New(rand.NewPCG(0, 0)).Perm(len(configs)) {
		if err := ctx.Err(); err != nil {
			return &w.table, err
		}
		cell := &w.table.Cells[i]
		if !w.load(cell) && (s.Shard.Count == 0 || turn%s.Shard.Count == s.Shard.Index-1) {
			todo = append(todo, cell)
		}
	}

	atOnce, each := jobs.Share(s.Threads, len(todo))
	w.total, w.threads = len(todo), each
	return &w.table, jobs.Run(ctx, len(todo), atOnce, nil, func(ctx context.Context, i int) error { return w.compute(ctx, todo[i]) })
}

// A sweeper is a sweep at work.
type sweeper struct {
	data           *Data
	settings       SweepSettings
	total, threads int

	mu    sync.Mutex
	table Table
	done  int
	// initial has each model's loss at the start, which all of its cells share.
	initial map[string]func() (float64, error)
}

// key names everything that decides a cell's outcome.
func (w *sweeper) key(c Config) string {
	r, _ := newRule(c.Optimizer) // The configuration has been checked.
	return fmt.Sprintf("train %d\ndata %s\n%s\nrule %v\nbatch %d %s\nsteps %d\nseed %d",
		cellVersion, w.data.digest(), c.Model, r, c.Batch, c.Sampling, c.Steps, c.Seed)
}

// load fills in a cell if it is saved.
func (w *sweeper) load(cell *Cell) bool {
	for i, dir := range slices.Concat([]string{w.settings.Cache}, w.settings.Merge) {
		if dir == "" {
			continue
		}
		outcome, err := store.Get[Outcome](store.Store(dir), w.key(cell.Config))
		if errors.Is(err, store.ErrDamaged) {
			w.table.Damaged++
		}
		if err == nil {
			cell.Outcome, cell.Done, cell.Reused = outcome, true, true
			if i > 0 {
				w.save(cell)
			}
			return true
		}
	}
	return false
}

func (w *sweeper) save(cell *Cell) {
	if w.settings.Cache == "" {
		return
	}
	err := store.Store(w.settings.Cache).Put(w.key(cell.Config), cell.Outcome)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.table.SaveErr = cmp.Or(w.table.SaveErr, err)
}

func (w *sweeper) compute(ctx context.Context, cell *Cell) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	t, err := NewTrainer(w.data, cell.Config, Settings{Threads: w.threads})
	if err != nil {
		return err
	}
	defer t.Close()
	initial, err := w.initialLoss(ctx, t)
	if err != nil {
		return err
	}
	var alone Settings
	if w.total == 1 {
		alone = w.settings.Settings
	}
	outcome, err := t.run(ctx, initial, alone)
	if err != nil {
		return err
	}
	cell.Outcome, cell.Done = outcome, true
	w.save(cell)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done++; w.total > 1 {
		w.settings.report(w.done, w.total)
	}
	return nil
}

func (w *sweeper) initialLoss(ctx context.Context, t *Trainer) (float64, error) {
	name := t.config.Model.String()
	w.mu.Lock()
	loss := w.initial[name]
	if loss == nil {
		loss = sync.OnceValues(func() (float64, error) { return t.pass.loss(ctx) })
		w.initial[name] = loss
	}
	w.mu.Unlock()
	return loss()
}
