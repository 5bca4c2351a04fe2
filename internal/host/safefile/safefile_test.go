//go:build unix

package safefile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFile(t *testing.T, path, content string, perm os.FileMode) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	info, err := os.Stat(path)
	must(t, err)
	if string(got) != content || info.Mode().Perm() != perm {
		t.Errorf("%s holds %q with mode %v, want %q with %v", path, got, info.Mode(), content, perm)
	}
}

func TestPermissions(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	path := filepath.Join(t.TempDir(), "a")
	must(t, WriteFile(path, []byte("new")))
	wantFile(t, path, "new", 0o640)
	must(t, os.Chmod(path, 0o604))
	must(t, WriteFile(path, []byte("newer")))
	wantFile(t, path, "newer", 0o604)
}

func TestFailureKeepsOldContent(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a")
	must(t, os.WriteFile(path, []byte("old"), 0o600))
	err := Write(path, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return io.ErrUnexpectedEOF
	})
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want the producer's error", err)
	}

	// A limit on file size stands in for a full disk.
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4, Max: limit.Max}))
	err = WriteFile(path, []byte("far too long"))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want an error that names %s", err, path)
	}
	wantFile(t, path, "old", 0o600)
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestLinkStays(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	must(t, os.Symlink("target", link))
	for _, content := range []string{"through a dangling link", "through a link"} {
		must(t, WriteFile(link, []byte(content)))
		wantFile(t, filepath.Join(dir, "target"), content, 0o644)
	}
}

func TestPipeIsWrittenInPlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	done := make(chan error)
	go func() { done <- WriteFile(path, []byte("hello")) }()
	wantFile(t, path, "hello", 0o600)
	must(t, <-done)
}

func TestRedirectedOutputIsAppendedTo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	must(t, os.WriteFile(path, []byte("before "), 0o600))
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer log.Close()
	stderr := os.Stderr
	os.Stderr = log
	err = WriteFile(path, []byte("after"))
	os.Stderr = stderr
	must(t, err)
	wantFile(t, path, "before after", 0o600)
}
