package notebook

import (
	"context"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/train"
)

// testMemory has an empty cache, and records its warnings.
type testMemory struct {
	memory
	code, cache string
	warnings    []string
}

func newMemory(t *testing.T) *testMemory {
	m := &testMemory{cache: t.TempDir()}
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, m.cache)
	}
	m.version = func([]string) (string, error) { return m.code, nil }
	m.warn = func(err error) { m.warnings = append(m.warnings, err.Error()) }
	return m
}

type job struct {
	X        any
	Progress func()
	hidden   []float64
}

// work tells through Progress that it really ran.
func work(ctx context.Context, j job, more ...int) (int, string, error) {
	j.Progress()
	if j.X == "fail" {
		return 0, "", errors.New("failed")
	}
	return len(more), "second", nil
}

// ran reports whether a call was computed, and not served.
func (m *testMemory) ran(ctx context.Context, t *testing.T, j job, more ...int) (ran bool) {
	t.Helper()
	j.Progress = func() { ran = true }
	if n, second, err := keep(work, m.memory)(ctx, j, more...); err == nil && (n != len(more) || second != "second") {
		t.Errorf("got %d and %q", n, second)
	}
	return ran
}

func TestAResultIsServedForTheSameCallOnly(t *testing.T) {
	m, ctx := newMemory(t), t.Context()
	data := func(last float64) *certify.Loss {
		return Must(certify.Data(ctx, mat.NewDense(3, 2, []float64{1, 0, 0, 1, 1, last})))
	}
	jobs := func() []job {
		return []job{
			{}, {X: 1}, {X: int64(1)}, {X: 1.0}, {X: math.Nextafter(1, 2)}, {X: 0.0}, {X: math.Copysign(0, -1)},
			{X: []string{"a", "b"}}, {X: []string{"ab", ""}}, {X: []int{}}, {X: []int(nil)},
			{X: map[string]int{"a": 1, "b": 2}}, {X: map[string]int{"a": 2, "b": 1}},
			{hidden: []float64{1}}, {hidden: []float64{2}},
			{X: mat.NewDense(1, 2, nil)}, {X: mat.NewDense(2, 1, nil)},
			{X: certify.PaperModel()}, {X: certify.PaperSpectrum()}, {X: data(1)}, {X: data(-1)},
			{X: Must(train.NewData(mat.NewDense(1, 1, []float64{1}), mat.NewDense(1, 1, []float64{1})))},
			{X: Must(train.NewData(mat.NewDense(1, 1, []float64{1}), mat.NewDense(1, 1, []float64{2})))},
		}
	}
	for pass, want := range []bool{true, false} {
		for _, j := range jobs() {
			if m.ran(ctx, t, j) != want {
				t.Errorf("pass %d: %+v ran: %v", pass, j, !want)
			}
		}
	}
	if !m.ran(ctx, t, job{}, 5) || m.ran(ctx, t, job{}, 5) {
		t.Error("variadic arguments do not count")
	}
	if m.code = "edited"; !m.ran(ctx, t, job{}) {
		t.Error("a result was served to other code")
	}
	if m.warnings != nil {
		t.Error(m.warnings)
	}
}

func TestFailedInterruptedAndDamagedResultsAreNotServed(t *testing.T) {
	m, ctx := newMemory(t), t.Context()
	interrupted, cancel := context.WithCancel(ctx)
	cancel()
	m.ran(ctx, t, job{X: "fail"})
	m.ran(interrupted, t, job{})
	if !m.ran(ctx, t, job{X: "fail"}) || !m.ran(ctx, t, job{}) {
		t.Error("an unfinished result was served")
	}
	files, _ := filepath.Glob(filepath.Join(Must(os.UserCacheDir()), "optcert", "cells", "*"))
	if len(files) != 1 || os.Truncate(files[0], 60) != nil {
		t.Fatalf("the cache holds %v", files)
	}
	if !m.ran(ctx, t, job{}) || m.ran(ctx, t, job{}) {
		t.Error("a damaged result was not replaced")
	}
}

func TestResultsComeBackWhole(t *testing.T) {
	m := newMemory(t)
	p := certify.Problem{Optimizer: control.Nesterov(0.1, 0.9), Loss: certify.PaperModel(), Batch: 100, Delta1: 0.01, LabelNoise: 1}
	first := Must(keep(certify.Rate, m.memory)(t.Context(), p, certify.Settings{}))
	second := Must(keep(certify.Rate, m.memory)(t.Context(), p, certify.Settings{}))
	if !reflect.DeepEqual(first, second) || m.warnings != nil {
		t.Errorf("first %+v, then %+v; %v", first, second, m.warnings)
	}
}

type partly struct{ Seen, hidden int }

func makePartly() (partly, error) { return partly{1, 2}, nil }

func TestWhatCannotBeKeptRunsWithAWarning(t *testing.T) {
	m, ctx := newMemory(t), t.Context()
	for i := range 2 {
		if got := Must(keep(makePartly, m.memory)()); got.hidden != 2 {
			t.Errorf("a hidden field was lost: %+v", got)
		}
		if got := Must(keep(func() (int, error) { return i, nil }, m.memory)()); got != i {
			t.Error("a closure was served another's result")
		}
		if !m.ran(ctx, t, job{X: math.Sin}) || !m.ran(ctx, t, job{X: time.Second}) {
			t.Error("a result was served although its input holds other people's code")
		}
	}
	if len(m.warnings) != 8 {
		t.Errorf("warnings: %q", m.warnings)
	}
}

func TestAFileCountsByItsContents(t *testing.T) {
	m, path := newMemory(t), filepath.Join(t.TempDir(), "x.csv")
	for _, digit := range []byte("121") {
		if err := os.WriteFile(path, []byte{digit, ' ', '7', '\n', '8', ' ', '9'}, 0o600); err != nil {
			t.Fatal(err)
		}
		if got := Must(keep(dataset.ReadMatrix, m.memory)(t.Context(), path, dataset.Options{})).X.At(0, 0); got != float64(digit-'0') {
			t.Errorf("the file starts with %c, and the result with %v", digit, got)
		}
	}
	if m.warnings != nil {
		t.Error(m.warnings)
	}
}

func TestVersionFollowsImportedSource(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("it needs the go command")
	}
	t.Setenv("GOWORK", "off")
	dir, clock := t.TempDir(), time.Now()
	write := func(name, content string) {
		path := filepath.Join(dir, name)
		clock = clock.Add(time.Minute)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, clock, clock)); err != nil {
			t.Fatal(err)
		}
	}
	compile := func(main string) string {
		write("main.go", main)
		version, err := cell(dir).version([]string{"m/a"})
		if err != nil {
			t.Fatal(err)
		}
		return version
	}
	write("go.mod", "module m\n")
	write("a/a.go", "package a\nimport _ \"m/b\"\n")
	write("b/b.go", "package b\nconst X = 1\n")
	first := compile("package main\n")
	if compile("package main // another cell\n") != first {
		t.Error("the version depends on the cell")
	}
	write("b/b.go", "package b\nconst X = 2\n")
	if _, err := cell(dir).version([]string{"m/a"}); err == nil || !strings.Contains(err.Error(), "changed after") {
		t.Errorf("an edit during a cell gives %v", err)
	}
	if compile("package main\n") == first {
		t.Error("an edit to an imported package left the version as it was")
	}
}

func TestAFileOfLabelsCountsByItsContents(t *testing.T) {
	m, x, y := newMemory(t), csvFile(t, "a,b\n1,7\n8,9\n"), filepath.Join(t.TempDir(), "y.csv")
	for _, digit := range []byte("121") {
		if err := os.WriteFile(y, []byte{digit, '\n', '5'}, 0o600); err != nil {
			t.Fatal(err)
		}
		if got := Must(keep(dataset.ReadMatrix, m.memory)(t.Context(), x, dataset.Options{Labels: y})).Y.At(0, 0); got != float64(digit-'0') {
			t.Errorf("the labels start with %c, and the result with %v", digit, got)
		}
	}
	if m.warnings != nil {
		t.Error(m.warnings)
	}
}

// A loss fills caches as it is used, and none may look like a change of the input.
func TestCallsOnDataAreKept(t *testing.T) {
	m := newMemory(t)
	loss := Must(certify.Data(t.Context(), mat.NewDense(4, 2, []float64{1, 0, 0, 1, 1, 1, 1, -2})))
	for _, p := range []certify.Problem{{}, {Delta1: 0.01}, {Sampling: certify.Shuffled}} {
		p.Optimizer, p.Loss, p.Batch = control.HeavyBall(0.1, 0.5), loss, 2
		Must(keep(certify.Tune, m.memory)(t.Context(), p, certify.Settings{Tol: 0.01}))
	}
	if m.warnings != nil {
		t.Error(m.warnings)
	}
}
