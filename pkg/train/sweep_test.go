package train

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/simulate"
)

// smallSweep has 12 cells, some of which diverge.
func smallSweep() (*Data, Grid) {
	return newProblem(20, 4, 2, Model{}).data, Grid{
		Config:     Config{Steps: 50},
		Optimizers: []control.Optimizer{control.HeavyBall(1, 0.9), control.Nesterov(1, 0.9)},
		Batches:    []int{2, 8}, LRs: []float64{0.01, 0.1, 10},
	}
}

func tally(t *Table) (done, reused int) {
	for _, c := range t.Cells {
		if c.Done {
			done++
		}
		if c.Reused {
			reused++
		}
	}
	return done, reused
}

// checkSweep compares each cell with a run of its own.
func checkSweep(t *testing.T, d *Data, table *Table, wantReused int) {
	t.Helper()
	for _, c := range table.Cells {
		if want := must(Run(t.Context(), d, c.Config, Settings{})).Outcome; !c.Done || c.Outcome != want {
			t.Errorf("%+v, want %+v", c, want)
		}
	}
	if _, reused := tally(table); reused != wantReused || len(table.Cells) != 12 {
		t.Errorf("%d of %d cells were reused, want %d", reused, len(table.Cells), wantReused)
	}
}

func TestSweepResumesAfterAnInterrupt(t *testing.T) {
	d, g := smallSweep()
	ctx, cancel := context.WithCancel(t.Context())
	s := SweepSettings{Cache: filepath.Join(t.TempDir(), "new"), Settings: Settings{Threads: 1, Progress: func(done, _ int) {
		if done == 5 {
			cancel()
		}
	}}}
	partial, err := Sweep(ctx, d, g, s)
	if done, _ := tally(partial); !errors.Is(err, context.Canceled) || done != 5 {
		t.Fatalf("got %d cells and %v", done, err)
	}
	var last [2]int
	s.Settings = Settings{Threads: 3, Progress: func(done, total int) { last = [2]int{done, total} }}
	if checkSweep(t, d, must(Sweep(t.Context(), d, g, s)), 5); last != [2]int{7, 7} {
		t.Errorf("progress ended at %v", last)
	}
}

func TestDamagedCellsAreRecomputed(t *testing.T) {
	d, g := smallSweep()
	s := SweepSettings{Cache: t.TempDir()}
	must(Sweep(t.Context(), d, g, s))
	files := must(filepath.Glob(filepath.Join(s.Cache, "*")))
	flipped := must(os.ReadFile(files[1]))
	flipped[len(flipped)-3] ^= 1
	for i, content := range [][]byte{nil, flipped, must(os.ReadFile(files[3]))} {
		if err := os.WriteFile(files[i], content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	table := must(Sweep(t.Context(), d, g, s))
	if checkSweep(t, d, table, 9); table.Damaged != 3 {
		t.Errorf("%d cells count as damaged", table.Damaged)
	}
	checkSweep(t, d, must(Sweep(t.Context(), d, g, s)), 12)
}

func TestShardsPartitionAndMerge(t *testing.T) {
	d, g := smallSweep()
	var caches []string
	total := 0
	for i := range 5 {
		caches = append(caches, t.TempDir())
		done, _ := tally(must(Sweep(t.Context(), d, g, SweepSettings{Cache: caches[i], Shard: Shard{i + 1, 5}})))
		total += done
	}
	if total != 12 {
		t.Errorf("the shards ran %d cells", total)
	}
	s := SweepSettings{Cache: t.TempDir(), Merge: caches}
	checkSweep(t, d, must(Sweep(t.Context(), d, g, s)), 12)
	checkSweep(t, d, must(Sweep(t.Context(), d, g, SweepSettings{Cache: s.Cache})), 12)
}

func TestSweepsShareACache(t *testing.T) {
	d, g := smallSweep()
	s := SweepSettings{Cache: t.TempDir()}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if table, err := Sweep(t.Context(), d, g, s); err != nil || table.SaveErr != nil || table.Damaged > 0 {
				t.Errorf("got %+v and %v", table, err)
			}
		})
	}
	group.Wait()
	checkSweep(t, d, must(Sweep(t.Context(), d, g, s)), 12)
}

func TestFailedSavesLoseNoCell(t *testing.T) {
	d, g := smallSweep()
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	table := must(Sweep(t.Context(), d, g, SweepSettings{Cache: filepath.Join(file, "cells")}))
	if checkSweep(t, d, table, 0); table.SaveErr == nil {
		t.Error("the failure is not reported")
	}
}

func TestEverySettingIsInTheKey(t *testing.T) {
	p := newProblem(20, 4, 2, Model{})
	base := Config{Optimizer: control.HeavyBall(0.01, 0.9), Batch: 4, Steps: 3}
	s := SweepSettings{Cache: t.TempDir()}
	isNew := func(d *Data, c Config) bool { return !must(Sweep(t.Context(), d, Grid{Config: c}, s)).Cells[0].Reused }
	for i, change := range []func(*Config){
		func(*Config) {},
		func(c *Config) { c.Model.Intercept = true },
		func(c *Config) { c.Model.Hidden = []int{3} },
		func(c *Config) { c.Model.Hidden = []int{3, 3} },
		func(c *Config) { c.Model = Model{Hidden: []int{3}, Parameterization: MuP} },
		func(c *Config) { c.Optimizer.Kind = control.KindNesterov },
		func(c *Config) { c.Optimizer.LR *= 1 + 1e-15 },
		func(c *Config) { c.Optimizer.Momentum = 0.91 },
		func(c *Config) { c.Batch++ },
		func(c *Config) { c.Sampling = simulate.Shuffled },
		func(c *Config) { c.Sampling, c.DropLast = simulate.Shuffled, true },
		func(c *Config) { c.WeightDecay = 0.1 },
		func(c *Config) { c.WeightDecay = 0.2 },
		func(c *Config) { c.Steps++ },
		func(c *Config) { c.Seed++ },
	} {
		c := base
		if change(&c); !isNew(p.data, c) || isNew(p.data, c) {
			t.Errorf("change %d has no cell of its own", i)
		}
	}
	for _, values := range [][]float64{p.x.RawRowView(19), p.y.RawRowView(19)} {
		if values[1]++; !isNew(must(NewData(p.x, p.y)), base) {
			t.Error("other data takes the same cell")
		}
	}
}

func TestBadSweepsAreRefusedBeforeAnyWork(t *testing.T) {
	d, g := smallSweep()
	late, huge := g, g
	late.Batches, huge.LRs = []int{2, 21}, slices.Repeat([]float64{1}, MaxCells)
	cache := t.TempDir()
	for i, c := range []struct {
		Grid
		SweepSettings
	}{
		{late, SweepSettings{Cache: cache}}, {huge, SweepSettings{}},
		{g, SweepSettings{Shard: Shard{0, 2}}}, {g, SweepSettings{Shard: Shard{3, 2}}},
		{g, SweepSettings{Merge: []string{filepath.Join(cache, "absent")}}}, {g, SweepSettings{Cache: "doc.go"}},
	} {
		if _, err := Sweep(t.Context(), d, c.Grid, c.SweepSettings); !errors.Is(err, fault.ErrInput) {
			t.Errorf("case %d: got %v", i, err)
		}
	}
	if files := must(os.ReadDir(cache)); len(files) > 0 {
		t.Errorf("%d cells were run", len(files))
	}
}

// The cells in testdata/released were saved by the first release, whose μP followed another rule.
func TestReleasedCellsAreReusedUnlessTheRuleChanged(t *testing.T) {
	d := must(NewData(mat.NewDense(2, 1, []float64{1, 2}), mat.NewDense(2, 1, []float64{2, 4})))
	g := Grid{
		Config:     Config{Batch: 1, Steps: 5},
		Models:     []Model{{Hidden: []int{3, 2}}, {Hidden: []int{3, 2}, Parameterization: MuP}},
		Optimizers: []control.Optimizer{control.HeavyBall(0.013, 0.93), control.Nesterov(0.013, 0.93), control.TripleMomentum(0.013, 0.93)},
	}
	saved, fresh := must(Sweep(t.Context(), d, g, SweepSettings{Merge: []string{"testdata/released"}})), must(Sweep(t.Context(), d, g, SweepSettings{}))
	for i, cell := range saved.Cells {
		if cell.Reused == (cell.Config.Model.Parameterization == MuP) || saved.Damaged > 0 {
			t.Errorf("%v, %v: reused %v", cell.Config.Model, cell.Config.Optimizer, cell.Reused)
		}
		near(t, "the loss", []float64{cell.Loss}, []float64{fresh.Cells[i].Loss}, 1e-5)
	}
}

// Runs that diverge leave infinities in the memory that the next run takes over.
func TestRunsOfASweepShareMemoryButNoState(t *testing.T) {
	p := newProblem(slab+70, 5, 2, Model{})
	g := Grid{
		Config: Config{Optimizer: control.Nesterov(1, 0.9), Steps: 6}, Models: []Model{{}, {Hidden: []int{70, 3}}},
		WeightDecays: []float64{0, 0.1}, Batches: []int{3, 0}, LRs: []float64{0.01, 1e30},
	}
	for _, cell := range must(Sweep(t.Context(), p.data, g, SweepSettings{Settings: Settings{Threads: 1}})).Cells {
		if alone := must(Run(t.Context(), p.data, cell.Config, Settings{})); alone.Outcome != cell.Outcome {
			t.Errorf("%+v in the sweep, but alone\n%v", cell.Outcome, alone)
		}
	}
}

func TestFewerRunsGoSideBySideWhenMemoryIsShort(t *testing.T) {
	const tiles, bytes = 6000, 100e6
	runtime.GC()
	var held runtime.MemStats
	runtime.ReadMemStats(&held)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(held.HeapAlloc + 2.5*bytes)))
	if runs := cap(must(newArenas(8, tiles))); runs != 2 {
		t.Errorf("%d runs of 0.1 GB go side by side in 0.25 GB", runs)
	}
	if _, err := newArenas(8, 3*tiles); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "0.313 GB") {
		t.Errorf("a run of 0.3 GB: %v", err)
	}
}
