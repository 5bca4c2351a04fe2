package browser

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

const (
	checkout = "../.."
	// patience is no measure of speed: it only ends a wait that hangs.
	patience = 10 * time.Minute
)

// lab is a JupyterLab that the set-up command started, with a browser to visit it.
type lab struct {
	url, token, folder string
	server             *exec.Cmd
	browser            context.Context
}

func startLab(t *testing.T) *lab {
	t.Helper()
	program := filepath.Join(t.TempDir(), "optcert-lab")
	for _, args := range [][]string{{"go", "build", "-o", program, "./cmd/optcert-lab"}, {program, "install"}} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = checkout
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, free.Close())
	l := &lab{url: "http://" + free.Addr().String(), token: rand.Text(), folder: t.TempDir()}

	var log strings.Builder
	server := exec.Command(program, "--no-browser", "--notebooks", l.folder, "--port", fmt.Sprint(free.Addr().(*net.TCPAddr).Port))
	server.Dir, server.Env, server.Stderr = checkout, append(os.Environ(), "JUPYTER_TOKEN="+l.token), &log
	server.WaitDelay = patience                              // A kernel that is left running holds the log open.
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // As a shell starts it.
	check(t, server.Start())
	l.server = server
	t.Cleanup(func() {
		if server.ProcessState == nil {
			l.stop(t)
		}
		if t.Failed() {
			t.Logf("JupyterLab's log:\n%s", &log)
		}
	})
	var status int
	eventually(func() bool {
		response, err := http.Get(l.url + "/api/contents")
		if err == nil {
			status = response.StatusCode
			check(t, response.Body.Close())
		}
		return err == nil
	})
	if status != http.StatusForbidden {
		t.Fatalf("a request without the token gives status %d", status)
	}
	l.browser = startBrowser(t)
	return l
}

func startBrowser(t *testing.T) context.Context {
	t.Helper()
	// chromedp finds Chromium on PATH, and drops its sandbox only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WindowSize(1280, 1400), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.DisableGPU)
	if path := os.Getenv("CHROMIUM"); path != "" {
		options = append(options, chromedp.ExecPath(path))
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	browser, _ := chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {}), chromedp.WithBrowserOption(chromedp.WithDialTimeout(patience)))
	if err := chromedp.Run(browser); err != nil {
		t.Fatalf("%v\nInstall Chromium, or name its program in $CHROMIUM.", err)
	}
	return browser
}

// eventually waits for a condition, and reports whether it came to hold.
func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// stop presses Ctrl-C, which a terminal sends to the whole process group.
func (l *lab) stop(t *testing.T) {
	t.Helper()
	check(t, syscall.Kill(-l.server.Process.Pid, syscall.SIGINT))
	if err := l.server.Wait(); err != nil {
		t.Errorf("the lab ended with %v", err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// codeCells returns the code of one of the checkout's notebooks.
func codeCells(t *testing.T, name string) (cells []string) {
	t.Helper()
	file, err := os.ReadFile(filepath.Join(checkout, "notebooks", name+".ipynb"))
	check(t, err)
	var notebook struct {
		Cells []struct {
			Type   string   `json:"cell_type"`
			Source []string `json:"source"`
		}
	}
	check(t, json.Unmarshal(file, &notebook))
	for _, cell := range notebook.Cells {
		if cell.Type == "code" {
			cells = append(cells, strings.Join(cell.Source, ""))
		}
	}
	return cells
}

// write makes a notebook of the cells, and returns its name.
func (l *lab) write(t *testing.T, sources ...string) string {
	t.Helper()
	type object = map[string]any
	var cells []object
	for i, source := range sources {
		cells = append(cells, object{"cell_type": "code", "id": fmt.Sprint("c", i), "source": source, "metadata": object{}, "outputs": []any{}, "execution_count": nil})
	}
	file, err := json.Marshal(object{"nbformat": 4, "nbformat_minor": 5, "cells": cells,
		"metadata": object{"kernelspec": object{"name": "gonb", "display_name": "Go (gonb)"}}})
	check(t, err)
	name := rand.Text() + ".ipynb"
	check(t, os.WriteFile(filepath.Join(l.folder, name), file, 0o600))
	return name
}
