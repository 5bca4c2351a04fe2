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
	"github.com/chromedp/chromedp/kb"
)

const (
	checkout = "../.."
	// patience is no measure of speed: it only ends a test that hangs.
	patience = 5 * time.Minute
)

// lab is a JupyterLab that the set-up command started, with a browser to visit it.
type lab struct {
	url, token, folder string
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
	check(t, server.Start())
	t.Cleanup(func() {
		check(t, server.Process.Signal(syscall.SIGTERM))
		if err := server.Wait(); err != nil || t.Failed() {
			t.Errorf("JupyterLab ended with %v:\n%s", err, &log)
		}
	})
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		response, err := http.Get(l.url + "/api/contents")
		if err == nil {
			check(t, response.Body.Close())
			if response.StatusCode != http.StatusForbidden {
				t.Fatalf("a request without the token gives %s", response.Status)
			}
			break
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}

	// chromedp finds Chromium on PATH, and drops its sandbox only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WindowSize(1280, 1400),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.DisableGPU)
	if path := os.Getenv("CHROMIUM"); path != "" {
		options = append(options, chromedp.ExecPath(path))
	}
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopBrowser)
	l.browser, _ = chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {}))
	if err := chromedp.Run(l.browser); err != nil {
		t.Fatalf("%v\nInstall Chromium, or name its program in $CHROMIUM.", err)
	}
	return l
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

// tab is an open notebook.
type tab struct {
	*testing.T
	ctx context.Context
	// started counts the cells that were run.
	started int
}

// open makes a notebook of the cells, and waits for its kernel.
func (l *lab) open(t *testing.T, sources ...string) *tab {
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

	ctx, closeTab := chromedp.NewContext(l.browser)
	t.Cleanup(closeTab)
	ctx, cancel := context.WithTimeout(ctx, patience)
	t.Cleanup(cancel)
	page := &tab{T: t, ctx: ctx}
	page.do(chromedp.Navigate(l.url + "/doc/workspaces/test/tree/" + name + "?reset&token=" + l.token))
	page.await(`!document.querySelector("#jupyterlab-splash") && document.querySelector(".jp-Toolbar-kernelName")?.textContent.includes("gonb")`)
	page.await(`!document.querySelector(".jp-Notebook-ExecutionIndicator")?.dataset.status.match(/connecting|initializing|starting/)`)
	page.do(chromedp.Click(".jp-CodeCell .jp-InputPrompt", chromedp.ByQuery))
	return page
}

func (p *tab) do(actions ...chromedp.Action) {
	p.Helper()
	check(p.T, chromedp.Run(p.ctx, actions...))
}

func (p *tab) await(condition string) {
	p.Helper()
	for met := false; ; time.Sleep(20 * time.Millisecond) {
		if err := chromedp.Run(p.ctx, chromedp.Evaluate("Boolean("+condition+")", &met)); err != nil && p.ctx.Err() != nil {
			p.Fatalf("waiting for %s: %v", condition, err)
		} else if met {
			return
		}
	}
}

// cell is JavaScript for the cell with the given index.
func cell(index int) string {
	return fmt.Sprintf(`document.querySelectorAll(".jp-CodeCell")[%d]`, index)
}

// start runs the next cell, and returns its index.
func (p *tab) start() int {
	p.Helper()
	const shift = 8
	p.do(chromedp.Click(cell(p.started)+`.querySelector(".jp-InputPrompt")`, chromedp.ByJSPath), chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(shift)))
	p.started++
	return p.started - 1
}

// finish waits for a cell to end, and returns the text of its output.
func (p *tab) finish(index int) string {
	p.Helper()
	p.await(cell(index) + `.querySelector(".jp-InputPrompt").textContent.match(/\d/)`)
	return p.output(index)
}

func (p *tab) output(index int) (text string) {
	p.Helper()
	p.do(chromedp.Evaluate(cell(index)+`.querySelector(".jp-OutputArea").innerText`, &text))
	return text
}

func (p *tab) interrupt() {
	p.Helper()
	p.do(chromedp.Click(`[data-command="notebook:interrupt-kernel"]`, chromedp.ByQuery))
}
