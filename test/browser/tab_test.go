package browser

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// tab is an open notebook. JupyterLab is driven by its commands, since a click at
// a position misses if the page moves meanwhile. The sliders get real keys and drags.
type tab struct {
	*testing.T
	ctx context.Context
	// name is that of the notebook's file.
	name string
	// started counts the cells that were run.
	started int
}

// expose has JupyterLab publish itself as jupyterapp. It runs before the page's own scripts.
const expose = `document.addEventListener("readystatechange", () => {
	const config = document.getElementById("jupyter-config-data");
	if (config) config.textContent = JSON.stringify({...JSON.parse(config.textContent), exposeAppInBrowser: true});
}, {once: true})`

const (
	// panel is JavaScript for the notebook that is in front, and front is a selector for it.
	panel = "jupyterapp.shell.currentWidget"
	front = ".jp-NotebookPanel:not(.lm-mod-hidden) "
)

// find is JavaScript for the first match in the notebook that is in front.
func find(selector string) string { return fmt.Sprintf("document.querySelector(%q)", front+selector) }

// cell is JavaScript for the element of the cell with the given index.
func cell(index int) string { return fmt.Sprintf("%s.content.widgets[%d].node", panel, index) }

// ended is JavaScript that holds once a cell has run, and all its outputs have arrived.
func ended(index int) string {
	return cell(index) + `.querySelector(".jp-InputPrompt").textContent.match(/\d/)`
}

// open shows a new notebook of the cells. Its kernel ends with the test, so that kernels do not pile up.
func (l *lab) open(t *testing.T, sources ...string) *tab {
	t.Helper()
	p := l.visit(t, l.write(t, sources...))
	t.Cleanup(func() {
		if !t.Failed() {
			p.eval("jupyterapp.serviceManager.sessions.shutdownAll()")
		}
	})
	return p
}

// visit shows a notebook in a page of its own, and waits for its kernel.
func (l *lab) visit(t *testing.T, name string) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(l.browser)
	t.Cleanup(closeTab)
	check(t, chromedp.Run(ctx)) // The page lasts as long as the context of its first run.
	p := &tab{T: t, ctx: ctx, name: name}
	// A notebook with unsaved changes asks before it is reloaded.
	chromedp.ListenTarget(ctx, func(event any) {
		if _, ok := event.(*page.EventJavascriptDialogOpening); ok {
			go func() { _ = chromedp.Run(ctx, page.HandleJavaScriptDialog(true)) }()
		}
	})
	p.do(chromedp.ActionFunc(func(ctx context.Context) error {
		_, err := page.AddScriptToEvaluateOnNewDocument(expose).Do(ctx)
		return err
	}), chromedp.Navigate(l.url+"/lab/workspaces/"+rand.Text()+"/tree/"+name+"?token="+l.token))
	p.awaitKernel()
	return p
}

// beside opens another notebook in the same page.
func (p *tab) beside(name string) *tab {
	p.Helper()
	other := &tab{T: p.T, ctx: p.ctx, name: name}
	other.raise()
	return other
}

// raise brings the notebook in front of the others in its page.
func (p *tab) raise() {
	p.Helper()
	p.eval(fmt.Sprintf(`jupyterapp.commands.execute("docmanager:open", {path: %q})`, p.name))
	p.awaitKernel()
}

// awaitKernel waits until the notebook is in front, with nothing over it, and can run cells.
func (p *tab) awaitKernel() {
	p.Helper()
	p.await(fmt.Sprintf(`!document.querySelector("#jupyterlab-splash") && %[1]s.context.path === %[2]q && %[1]s.isRevealed`, panel, p.name))
	p.await(panel + `.sessionContext.session.kernel.connectionStatus === "connected" && !` + panel + `.sessionContext.kernelDisplayStatus.match(/ing$/)`)
}

func (p *tab) try(actions ...chromedp.Action) error {
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, actions...)
}

func (p *tab) do(actions ...chromedp.Action) {
	p.Helper()
	check(p.T, p.try(actions...))
}

// eval runs JavaScript, and waits for it if it is a promise.
func (p *tab) eval(expression string) {
	p.Helper()
	p.do(chromedp.Evaluate("(async () => { await "+expression+" })()", nil, func(e *runtime.EvaluateParams) *runtime.EvaluateParams { return e.WithAwaitPromise(true) }))
}

// holds takes a condition that throws, as on an element that is not there yet, for false.
func (p *tab) holds(condition string) (met bool) {
	return p.try(chromedp.Evaluate("Boolean("+condition+")", &met)) == nil && met
}

func (p *tab) await(condition string) {
	p.Helper()
	if !eventually(func() bool { return p.holds(condition) }) {
		var text string
		_ = p.try(chromedp.Evaluate("document.body.innerText", &text))
		p.Fatalf("it never came to be that %s\nThe page shows:\n%s", condition, text)
	}
}

// start runs the next cell, and returns its index.
func (p *tab) start() int {
	p.Helper()
	p.eval(fmt.Sprintf(`%[1]s.content.scrollToItem(%[1]s.content.activeCellIndex = %[2]d)`, panel, p.started))
	p.eval(`void jupyterapp.commands.execute("notebook:run-cell")`)
	p.started++
	return p.started - 1
}

func (p *tab) interrupt() {
	p.Helper()
	p.eval(`jupyterapp.commands.execute("notebook:interrupt-kernel")`)
}

// passes waits for a cell to end well, and to show each piece of text.
func (p *tab) passes(index int, pieces ...string) {
	p.Helper()
	p.finish(index, false, pieces)
}

// fails waits for a cell to end in an error, of the compiler or of its program, and returns its text.
func (p *tab) fails(index int, pieces ...string) string {
	p.Helper()
	return p.finish(index, true, pieces)
}

func (p *tab) finish(index int, wantFailure bool, pieces []string) (text string) {
	p.Helper()
	p.await(ended(index))
	outputs := fmt.Sprintf("%s.content.widgets[%d].model.outputs.toJSON()", panel, index)
	if p.holds(outputs+`.some((output) => output.output_type === "error" || output.name === "stderr")`) != wantFailure {
		p.Fatalf("cell %d should fail: %v. It shows:\n%s", index, wantFailure, p.output(index))
	}
	// JupyterLab lays text out in later frames.
	if !eventually(func() bool {
		text = p.output(index)
		return !slices.ContainsFunc(pieces, func(piece string) bool { return !strings.Contains(text, piece) })
	}) {
		p.Fatalf("want %q in:\n%s", pieces, text)
	}
	return text
}

func (p *tab) output(index int) (text string) {
	p.Helper()
	p.do(chromedp.Evaluate(cell(index)+`.querySelector(".jp-OutputArea").textContent`, &text))
	return text
}
