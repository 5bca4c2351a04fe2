package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/safefile"
)

// check runs the notebooks, or all of the checkout's, and goes on after a failure.
func (l *lab) check(ctx context.Context, paths []string, save bool) error {
	for _, path := range paths {
		if _, err := readDocument(path); err != nil {
			return err
		}
	}
	if err := l.install(ctx); err != nil {
		return err
	}
	if len(paths) == 0 {
		entries, _ := os.ReadDir(filepath.Join(l.checkout, "notebooks"))
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".ipynb" {
				paths = append(paths, filepath.Join(l.checkout, "notebooks", entry.Name()))
			}
		}
	}
	if len(paths) == 0 {
		return fault.Input("the checkout has no notebooks; name the ones to run")
	}
	failed, begin := 0, time.Now()
	for _, path := range paths {
		start := time.Now()
		if pictures, err := l.checkOne(ctx, path, save); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			failed++
			fmt.Fprintf(l.stdout, "FAIL  %s\n%v\n", filepath.Base(path), err)
		} else {
			fmt.Fprintf(l.stdout, "ok    %-34s %2d pictures %6.1f s\n", filepath.Base(path), pictures, time.Since(start).Seconds())
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d notebooks failed", failed, len(paths))
	}
	fmt.Fprintf(l.stdout, "%.0f s in all\n", time.Since(begin).Seconds())
	return nil
}

func (l *lab) checkOne(ctx context.Context, path string, save bool) (pictures int, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return 0, err
	}
	saved, err := readDocument(path)
	if err != nil {
		return 0, err
	}
	var out, log bytes.Buffer
	cmd := l.command(ctx, l.path("python", "bin", "jupyter-nbconvert"), "--to=notebook", "--execute", "--stdout", "--allow-errors",
		"--ExecutePreprocessor.kernel_name=gonb", "--ExecutePreprocessor.timeout=900", "--ExecutePreprocessor.record_timing=False", path)
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Run(); err != nil {
		return 0, fmt.Errorf("nbconvert: %w\n%s", err, &log)
	}
	fresh, err := parseDocument(out.Bytes())
	if err != nil {
		return 0, fmt.Errorf("nbconvert's output: %w", err)
	}
	home, _ := os.UserHomeDir()
	if err := fresh.judge(saved, []string{l.checkout, l.dir, home, os.TempDir()}); err != nil || !save {
		return fresh.pictures(), err
	}
	if now, err := readDocument(path); err != nil || !bytes.Equal(now.encode(), saved.encode()) {
		return 0, errors.New("the file changed while it ran, and is left as it is")
	}
	fresh.tidy()
	return fresh.pictures(), safefile.WriteFile(path, fresh.encode())
}
