package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// descent starts where gradient descent diverges. One stop to the left it is
// certified, and one more to the left it waits for a file, so that it can be seen waiting.
const descent = `%%
lr := notebook.Choice("lr", 3, 0.5, 1)
ctx := notebook.Context()
notebook.Explore(ctx, func() (any, error) {
	for _, err := os.Stat("go-on"); lr.Value == 0.5 && err != nil && ctx.Err() == nil; _, err = os.Stat("go-on") {
		time.Sleep(10 * time.Millisecond)
	}
	return certify.Rate(ctx, certify.Problem{Optimizer: control.GD(lr.Value)}, certify.Settings{})
}, lr)`

func slidersAre(state string) string {
	return find(".optcert-sliders") + fmt.Sprintf("?.dataset.state === %q", state)
}

// resultIsGrey is JavaScript that asks the browser how the result is painted.
func resultIsGrey() string {
	return `getComputedStyle(` + find("[data-positions]") + `.closest(".jp-OutputArea-child")).filter === "grayscale(1)"`
}

// press sends a key to the first slider.
func (p *tab) press(key string) {
	p.Helper()
	p.do(chromedp.Focus(front+".optcert-sliders input", chromedp.ByQuery), chromedp.KeyEvent(key))
}

func (p *tab) done() {
	p.Helper()
	p.eval(find(".optcert-sliders button") + ".click()")
}

// awaitResult waits for a status below the settings that it is about.
func (p *tab) awaitResult(settings, status string) {
	p.Helper()
	p.await(find("[data-positions]") + fmt.Sprintf(`.parentNode.innerText.match(/^%s\s+%s/)`, settings, status))
}

// certify runs descent, and moves it to the certified stop.
func (p *tab) certify() {
	p.Helper()
	p.start()
	p.await(slidersAre("current"))
	p.awaitResult("lr = 3", "unstable")
	p.press(kb.ArrowLeft)
	p.awaitResult("lr = 1", "certified")
	p.await("!(" + resultIsGrey() + ")")
}

// awaitStopped waits until no slider is left, and the result is grey below its own settings.
func (p *tab) awaitStopped() {
	p.Helper()
	p.await(slidersAre("stopped") + " && !" + find(".optcert-sliders input") + " && " + resultIsGrey())
	p.awaitResult("lr = 1", "certified")
}

func testTwoNotebooks(t *testing.T, l *lab) {
	name := l.write(t, descent)
	first := l.open(t, descent)
	first.certify()
	second := first.beside(name)
	second.certify()

	first.raise()
	first.press(kb.ArrowLeft)
	first.await(resultIsGrey()) // The slider is at 0.5, and the result still about 1.
	first.awaitResult("lr = 1", "certified")
	goOn := filepath.Join(l.folder, "go-on")
	check(t, os.WriteFile(goOn, nil, 0o600))
	first.awaitResult("lr = 0.5", "certified")
	first.await("!(" + resultIsGrey() + ")")
	check(t, os.Remove(goOn))
	first.done()
	first.passes(0)

	second.raise()
	second.press(kb.ArrowRight)
	second.awaitResult("lr = 3", "unstable")
	second.done()
	second.passes(0)
}

func testRestart(t *testing.T, l *lab) {
	p := l.open(t, descent)
	p.certify()
	p.eval(panel + ".sessionContext.restartKernel()")
	// The cell may or may not get its last output through before the kernel ends.
	p.await("!" + find(".optcert-sliders input"))
	p.await("!" + find(".optcert-sliders") + " || " + resultIsGrey())
	p.awaitResult("lr = 1", "certified")

	p.awaitKernel()
	p.started = 0
	p.certify()
	p.done()
	p.passes(0)
}

func testReload(t *testing.T, l *lab) {
	p := l.open(t, descent, "%%\nfmt.Println(6 * 7)")
	p.certify()
	p.eval(panel + ".context.save()")
	p.do(chromedp.Reload())
	p.awaitKernel()
	p.awaitStopped()
	start := time.Now()
	p.passes(p.start(), "42")
	t.Logf("after the reload, the next cell takes %.1f s", time.Since(start).Seconds())
}
