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
	"github.com/optcert/optcert/pkg/result"
)

// MaxCells is the most runs in one sweep.
const MaxCells = 1_000_000

// cellVersion is part of every key. Raise it with any change that alters a run's outcome.
const cellVersion = 1

// Grid is every combination of a model, an optimizer, a weight decay, a batch size
// and a learning rate. An empty list means the value in Config.
type Grid struct {
	Config
	Models       []Model
	Optimizers   []control.Optimizer
	WeightDecays []float64
	Batches      []int
	// LRs replace each optimizer's learning rate.
	LRs []float64
}

// Configs lists the runs, with the learning rate changing fastest and the model slowest.
func (g Grid) Configs() ([]Config, error) {
	models, optimizers, batches := listOr(g.Models, g.Model), listOr(g.Optimizers, g.Optimizer), listOr(g.Batches, g.Batch)
	decays := listOr(g.WeightDecays, g.WeightDecay)
	if n := float64(len(models)) * float64(len(optimizers)) * float64(len(decays)) * float64(len(batches)) * float64(max(1, len(g.LRs))); n > MaxCells {
		return nil, fault.Input("the sweep has %.0f cells; the limit is %d", n, MaxCells)
	}
	var configs []Config
	c := g.Config
	for _, c.Model = range models {
		for _, o := range optimizers {
			c.Optimizer = o
			for _, c.WeightDecay = range decays {
				for _, c.Batch = range batches {
					for _, c.Optimizer.LR = range listOr(g.LRs, o.LR) {
						configs = append(configs, c)
					}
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
	Cells  []Cell
	Source result.Source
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
		p, err := c.check(d)
		if err != nil {
			return nil, err
		}
		w.table.Cells[i].Config = p.Config
	}
	w.table.Source = d.source
	// A fixed shuffle balances the shards, and makes the time so far a fair guide to the time left.
	var todo []*Cell
	tiles := 0
	for turn, i := range rand.New(rand.NewPCG(0, 0)).Perm(len(configs)) {
		if err := ctx.Err(); err != nil {
			return &w.table, err
		}
		cell := &w.table.Cells[i]
		if p := w.plan(cell); !w.load(cell, p) && (s.Shard.Count == 0 || turn%s.Shard.Count == s.Shard.Index-1) {
			todo, tiles = append(todo, cell), max(tiles, p.tiles())
		}
	}

	threads, _ := jobs.Share(s.Threads, 1)
	arenas, err := newArenas(min(threads, len(todo)), tiles)
	if err != nil {
		return nil, err
	}
	w.total, w.threads = len(todo), max(1, threads/cap(arenas))
	return &w.table, jobs.Run(ctx, len(todo), cap(arenas), nil, func(ctx context.Context, i int) error {
		memory := <-arenas
		defer func() { arenas <- memory }()
		return w.compute(ctx, todo[i], memory)
	})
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

// plan makes a cell's plan again, since a million of them are too large to keep.
func (w *sweeper) plan(cell *Cell) plan {
	p, _ := cell.Config.plan(w.data) // The configuration has been checked.
	return p
}

// key names everything that decides a cell's outcome. Cells of μP saved without
// the last line followed another rule, so they are left alone.
func (p plan) key(d *Data) string {
	key := fmt.Sprintf("train %d\ndata %s\n%s\nrule %v\nbatch %d %s\nsteps %d\nseed %d",
		cellVersion, d.digest(), p.Model, p.rule, p.Batch, p.Sampling, p.Steps, p.Seed)
	if p.WeightDecay > 0 || p.DropLast {
		key += fmt.Sprintf("\nweight decay %v\ndrop last %v", p.WeightDecay, p.DropLast)
	}
	if p.Model.Parameterization == MuP {
		key += "\nas the package mup"
	}
	return key
}

// load fills in a cell if it is saved.
func (w *sweeper) load(cell *Cell, p plan) bool {
	for i, dir := range slices.Concat([]string{w.settings.Cache}, w.settings.Merge) {
		if dir == "" {
			continue
		}
		outcome, err := store.Get[Outcome](store.Store(dir), p.key(w.data))
		if errors.Is(err, store.ErrDamaged) {
			w.table.Damaged++
		}
		if err == nil {
			cell.Outcome, cell.Done, cell.Reused = outcome, true, true
			if i > 0 {
				w.save(cell, p)
			}
			return true
		}
	}
	return false
}

func (w *sweeper) save(cell *Cell, p plan) {
	if w.settings.Cache == "" {
		return
	}
	err := store.Store(w.settings.Cache).Put(p.key(w.data), cell.Outcome)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.table.SaveErr = cmp.Or(w.table.SaveErr, err)
}

func (w *sweeper) compute(ctx context.Context, cell *Cell, a arena) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p := w.plan(cell)
	t := p.start(w.data, w.threads, &a)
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
	w.save(cell, p)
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
