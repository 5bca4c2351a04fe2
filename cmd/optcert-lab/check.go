package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/safefile"
)

// check runs the notebooks and pages, or all of the checkout's, and goes on after a failure.
func (l *lab) check(ctx context.Context, paths []string, save bool) error {
	for _, path := range paths {
		if d, err := read(path); err != nil {
			return err
		} else if len(d.children("cells")) == 0 {
			return fault.Input("%s has no cells; in a page, a cell is a Go fence with a line %%%%", path)
		}
	}
	if err := l.install(ctx); err != nil {
		return err
	}
	if len(paths) == 0 {
		paths = l.everything()
	}
	if len(paths) == 0 {
		return fault.Input("the checkout has no notebooks; name the ones to run")
	}
	failed, begin := 0, time.Now()
	for _, path := range paths {
		start, run := time.Now(), l.checkNotebook
		if isPage(path) {
			run = l.checkPage
		}
		if pictures, err := run(ctx, path, save); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			failed++
			fmt.Fprintf(l.stdout, "FAIL  %s\n%v\n", filepath.Base(path), err)
		} else {
			fmt.Fprintf(l.stdout, "ok    %-38s %2d pictures %6.1f s\n", filepath.Base(path), pictures, time.Since(start).Seconds())
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d failed", failed, len(paths))
	}
	fmt.Fprintf(l.stdout, "%.0f s in all\n", time.Since(begin).Seconds())
	return nil
}

func isPage(path string) bool { return filepath.Ext(path) == ".md" }

func read(path string) (document, error) {
	if isPage(path) {
		return readPage(path)
	}
	return readDocument(path)
}

// everything lists the checkout's notebooks, and those of its pages that have cells.
func (l *lab) everything() (paths []string) {
	for _, pattern := range []string{"notebooks/*.ipynb", "*.md", "docs/*.md", "docs/*/*.md"} {
		names, _ := fs.Glob(os.DirFS(l.checkout), pattern) // The patterns are valid.
		for _, name := range names {
			path := filepath.Join(l.checkout, name)
			if d, err := read(path); err != nil || len(d.children("cells")) > 0 {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (l *lab) checkNotebook(ctx context.Context, path string, save bool) (pictures int, err error) {
	saved, err := readDocument(path)
	if err != nil {
		return 0, err
	}
	fresh, err := l.execute(ctx, saved, filepath.Dir(path))
	switch {
	case err != nil:
		return 0, err
	case fresh.pictures() == 0:
		return 0, errors.New("the notebook drew no picture")
	case !save:
		return fresh.pictures(), nil
	}
	if now, err := readDocument(path); err != nil || !bytes.Equal(now.encode(), saved.encode()) {
		return 0, errors.New("the file changed while it ran, and is left as it is")
	}
	fresh.tidy()
	return fresh.pictures(), safefile.WriteFile(path, fresh.encode())
}

// checkPage runs a page's cells as a reader would, in a new notebook beside the
// examples. The folder is a stand-in, so that cells may write files.
func (l *lab) checkPage(ctx context.Context, path string, _ bool) (pictures int, err error) {
	page, err := readPage(path)
	if err != nil {
		return 0, err
	}
	root, err := os.MkdirTemp("", "optcert-page")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	folder := filepath.Join(root, "notebooks")
	if err := errors.Join(os.Mkdir(folder, 0o700), os.Symlink(filepath.Join(l.checkout, "examples"), filepath.Join(root, "examples"))); err != nil {
		return 0, err
	}
	fresh, err := l.execute(ctx, page, folder)
	return fresh.pictures(), err
}

// execute runs a notebook in a new kernel that works in the folder, and judges the outputs.
func (l *lab) execute(ctx context.Context, d document, folder string) (fresh document, err error) {
	var out, log bytes.Buffer
	cmd := l.jupyter(ctx, "jupyter-nbconvert", os.Interrupt, "--to=notebook", "--execute", "--stdin", "--stdout", "--allow-errors",
		"--ExecutePreprocessor.kernel_name=gonb", "--ExecutePreprocessor.record_timing=False",
		// These only end a run that hangs. By default, outputs that come 4 s after a cell's end are dropped.
		"--ExecutePreprocessor.timeout=900", "--ExecutePreprocessor.startup_timeout=900", "--ExecutePreprocessor.iopub_timeout=900")
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = folder, bytes.NewReader(d.encode()), &out, &log
	if err := cmd.Run(); err != nil {
		return fresh, fmt.Errorf("nbconvert: %w\n%s", err, &log)
	}
	if fresh, err = parseDocument(out.Bytes()); err != nil {
		return fresh, fmt.Errorf("nbconvert's output: %w", err)
	}
	home, _ := os.UserHomeDir()
	return fresh, fresh.judge(d, []string{l.checkout, l.dir, home, os.TempDir()})
}
