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

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	checkout = "../.."
	// patience is no measure of speed: it only ends a test that hangs.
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
	server.WaitDelay = time.Minute                           // A kernel that is left running holds the log open.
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

// tab is an open notebook.
type tab struct {
	*testing.T
	ctx context.Context
	// name is that of the notebook's file.
	name string
	// started counts the cells that were run.
	started int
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

// open shows a new notebook of the cells in a page of its own, and waits for its kernel.
func (l *lab) open(t *testing.T, sources ...string) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(l.browser)
	t.Cleanup(closeTab)
	ctx, cancel := context.WithTimeout(ctx, patience)
	t.Cleanup(cancel)
	p := &tab{T: t, ctx: ctx, name: l.write(t, sources...)}
	// A notebook with unsaved changes asks before it is reloaded.
	chromedp.ListenTarget(ctx, func(event any) {
		if _, ok := event.(*page.EventJavascriptDialogOpening); ok {
			go func() { _ = chromedp.Run(ctx, page.HandleJavaScriptDialog(true)) }()
		}
	})
	p.do(chromedp.Navigate(l.url + "/lab/workspaces/" + rand.Text() + "/tree/" + p.name + "?token=" + l.token))
	p.awaitKernel()
	return p
}

// beside opens another notebook in the same page, from the list of files.
func (p *tab) beside(name string) *tab {
	p.Helper()
	item := fmt.Sprintf(`document.querySelector('.jp-DirListing-item[title*=%q]')`, name)
	p.await(item)
	p.do(chromedp.DoubleClick(item, chromedp.ByJSPath))
	other := &tab{T: p.T, ctx: p.ctx, name: name}
	other.awaitKernel()
	return other
}

// raise brings the notebook in front of the others in its page.
func (p *tab) raise() {
	p.Helper()
	p.do(chromedp.Click(p.label(), chromedp.ByJSPath))
	p.await(p.label() + `.matches(".lm-mod-current")`)
}

// label is JavaScript for the notebook's tab in the page.
func (p *tab) label() string {
	return fmt.Sprintf(`document.querySelector('.lm-DockPanel-tabBar .lm-TabBar-tab[title*=%q]')`, p.name)
}

// front is a selector for the notebook that is in front.
const front = ".jp-NotebookPanel:not(.lm-mod-hidden) "

// find is JavaScript for the first match in the notebook that is in front.
func find(selector string) string { return fmt.Sprintf("document.querySelector(%q)", front+selector) }

func (p *tab) awaitKernel() {
	p.Helper()
	p.await(`!document.querySelector("#jupyterlab-splash") && ` + p.label() + `.matches(".lm-mod-current")`)
	p.await(find(".jp-Toolbar-kernelName") + `.textContent.includes("gonb")`)
	p.await(`!` + find(".jp-Notebook-ExecutionIndicator") + `.dataset.status.match(/connecting|initializing|starting/)`)
	p.click(".jp-CodeCell .jp-InputPrompt")
}

func (p *tab) click(selector string) {
	p.Helper()
	p.do(chromedp.Click(front+selector, chromedp.ByQuery))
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
	return fmt.Sprintf(`document.querySelectorAll(%q)[%d]`, front+".jp-CodeCell", index)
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

// failed reports whether a cell shows an error, of the compiler or of its program.
func (p *tab) failed(index int) (failed bool) {
	p.Helper()
	p.do(chromedp.Evaluate("!!"+cell(index)+`.querySelector('[data-mime-type$="stderr"], [data-mime-type$="error"]')`, &failed))
	return failed
}

func (p *tab) interrupt() {
	p.Helper()
	p.click(`[data-command="notebook:interrupt-kernel"]`)
}
