package browser

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestJupyterLab(t *testing.T) {
	l := startLab(t)
	done := (*tab).done
	// Each of the ways to end a cell's sliders is tried.
	for name, end := range map[string]func(*tab){
		"1-first-certificate":            done,
		"3-jacobian-uncertainty":         done,
		"4-control-view":                 func(p *tab) { p.passes(p.start()) },
		"6-noise-in-lqr":                 (*tab).interrupt,
		"7-noise-in-logistic-regression": done,
	} {
		t.Run(name, func(t *testing.T) { testSliders(t, l, name, end) })
	}
	t.Run("warm cell", func(t *testing.T) { testWarmCell(t, l) })
	t.Run("cells", func(t *testing.T) { testCells(t, l) })
	t.Run("new notebook", func(t *testing.T) { testNewNotebook(t, l) })
	t.Run("two notebooks", func(t *testing.T) { testTwoNotebooks(t, l) })
	t.Run("restart", func(t *testing.T) { testRestart(t, l) })
	t.Run("reload", func(t *testing.T) { testReload(t, l) })
	t.Run("edits", func(t *testing.T) { testEdits(t, l) })
	t.Run("Ctrl-C on check", func(t *testing.T) { testCtrlCOnCheck(t, l) })
	t.Run("Ctrl-C", func(t *testing.T) { testCtrlC(t, l) }) // It ends the lab.
}

// watch times each redraw, from the slider's event to the frame that shows the new output.
const watch = `(() => {
	globalThis.times = [];
	let moved = 0;
	document.addEventListener("input", (event) => { moved = event.timeStamp; }, true);
	new MutationObserver(async (changes) => {
		const drawn = (change) => [...change.addedNodes].some((node) => node.matches?.("img, [data-positions] + div") || node.querySelector?.("img, [data-positions] + div"));
		if (!moved || !changes.some(drawn)) return;
		const since = moved;
		moved = 0;
		await document.querySelector(".jp-OutputArea img")?.decode().catch(() => {});
		requestAnimationFrame(() => times.push(performance.now() - since));
	}).observe(%s.querySelector(".jp-OutputArea"), {childList: true, subtree: true});
})()`

// missHandshake makes GoNB's first handshake time out, as it can on a busy machine.
const missHandshake = `(() => {
	globalThis.missed = false;
	const original = setTimeout;
	globalThis.setTimeout = (f, ...rest) => {
		if (missed || !String(f).includes("comm_open_ack")) return original(f, ...rest);
		missed = true;
		f();
	};
})()`

func testSliders(t *testing.T, l *lab, name string, end func(*tab)) {
	cells := codeCells(t, name)
	sliders := slices.IndexFunc(cells, func(source string) bool { return strings.Contains(source, "notebook.Explore(") })
	if sliders < 0 {
		t.Fatal("the notebook has no sliders")
	}
	var declarations string
	for _, source := range cells[:sliders] {
		declared, _, _ := strings.Cut(source, "%%")
		declarations += declared + "\n"
	}
	p := l.open(t, declarations, cells[sliders], "%%\nnotebook.Show(1)")
	p.passes(p.start())
	if name == "3-jacobian-uncertainty" {
		p.eval(missHandshake)
	}
	index := p.start()
	p.await(slidersAre("current") + " || " + ended(index))
	if !p.holds(slidersAre("current")) {
		t.Fatalf("the cell ended without sliders:\n%s", p.output(index))
	}
	p.await("globalThis.missed !== false")
	// The card or the picture, without the settings above it.
	result := cell(index) + `.querySelector(".jp-OutputArea img, [data-positions] + div").outerHTML`
	redraws := func(move func()) {
		p.await("globalThis.before = " + result)
		move()
		p.await(result + " !== before")
	}
	redraws(func() { p.press(kb.ArrowLeft) })

	var box struct{ Left, Top, Width, Height float64 }
	p.do(chromedp.Evaluate(find(".optcert-sliders input")+".getBoundingClientRect().toJSON()", &box))
	mouse := func(kind input.MouseType, share float64) {
		p.do(input.DispatchMouseEvent(kind, box.Left+share*box.Width, box.Top+box.Height/2).WithButton(input.Left).WithButtons(1).WithClickCount(1))
	}
	p.eval(fmt.Sprintf(watch, cell(index)))
	const steps = 15
	for step, kind := 1, input.MousePressed; step <= steps; step, kind = step+1, input.MouseMoved {
		redraws(func() { mouse(kind, 0.05*float64(step)) })
		p.await(fmt.Sprint("times.length >= ", step))
	}
	var times []float64
	p.do(chromedp.Evaluate("times", &times))
	slices.Sort(times)
	t.Logf("a redraw takes %.0f ms at the median, and %.0f ms at most", times[len(times)/2], times[len(times)-1])

	// After a fast drag, the result must be that of the last position. The drag
	// starts elsewhere, so that the sliders are current only once it is drawn.
	p.await("globalThis.wanted = " + result)
	redraws(func() { mouse(input.MouseMoved, 0.7) })
	for _, share := range []float64{0.5, 0.3, 0.1, 0.2, 0.4, 0.6, 0.05 * steps} {
		mouse(input.MouseMoved, share)
	}
	mouse(input.MouseReleased, 0.05*steps)
	var value string
	p.do(chromedp.Evaluate(find(".optcert-sliders output")+".textContent", &value))
	p.await(slidersAre("current")) // An interrupt does not wait for the last frame.
	end(p)
	p.passes(index, " = "+value)
	p.await(result + " === wanted")
}

// testWarmCell logs the time of a cell whose imports are compiled. Each is another program, so none is in Go's cache.
func testWarmCell(t *testing.T, l *lab) {
	cells := codeCells(t, "1-first-certificate")[:1]
	for batch := range 5 {
		cells = append(cells, "%%\n"+fmt.Sprintf(`notebook.Show(certify.Sweep(ctx, certify.Problem{Optimizer: control.Nesterov(1, 0.99), Batch: %d},
			certify.Settings{}, certify.LogAxis(certify.LR, 1e-3, 1, 10)))`, 200+batch))
	}
	p := l.open(t, cells...)
	p.passes(p.start())
	var times []time.Duration
	for range cells[1:] {
		start := time.Now()
		p.passes(p.start())
		times = append(times, time.Since(start))
	}
	p.await(cell(p.started-1) + `.querySelector("img").naturalWidth`)
	slices.Sort(times)
	t.Logf("a warm cell that certifies ten rates and plots them takes %.2f s at the median", times[len(times)/2].Seconds())
}

// testCells covers what only the real kernel shows.
func testCells(t *testing.T, l *lab) {
	kept := `%%
reports := 0
r := notebook.Must(notebook.Kept(certify.Tune)(ctx, certify.Problem{Optimizer: control.GD(1), LabelNoise: SEED}, certify.Settings{Progress: func(int, int) { reports++ }}))
notebook.Show(fmt.Sprint("computed: ", reports > 0), r)`
	kept = strings.Replace(kept, "SEED", fmt.Sprint(time.Now().UnixMicro()), 1)
	p := l.open(t, codeCells(t, "1-first-certificate")[0],
		kept, kept+" // Another program.\nprint()",
		`%%
progress := notebook.Progress("<b>$a$</b>")
for ctx.Err() == nil {
	progress(1, 2)
	time.Sleep(10 * time.Millisecond)
}
notebook.Show(certify.Tune(ctx, certify.Problem{Optimizer: control.GD(1)}, certify.Settings{}))`)
	p.passes(p.start())
	for _, want := range []string{"computed: true", "computed: false"} {
		p.passes(p.start(), want, "certified")
	}
	p.await(cell(p.started-1) + `.querySelector("mjx-container") && !document.querySelector("mjx-merror")`)

	index := p.start()
	p.await(cell(index) + `.querySelector("progress")`)
	p.interrupt()
	if text := p.fails(index, "optcert: interrupted"); strings.Count(text, "<b>$a$</b>: ") != 1 {
		t.Errorf("interrupted work shows:\n%s", text)
	}
}

// testNewNotebook goes from a CSV file to a recommendation with no set-up cell.
func testNewNotebook(t *testing.T, l *lab) {
	data, err := os.ReadFile(filepath.Join(checkout, "examples", "regression.csv"))
	check(t, err)
	check(t, os.WriteFile(filepath.Join(l.folder, "mine.csv"), data, 0o600))
	const tune = `
notebook.Show(risk.TuneFile(notebook.Context(), "mine.csv", read, certify.Problem{Batch: 8}, risk.Budget{Steps: 500}, certify.Settings{}))`
	p := l.open(t, "%%\nread := dataset.Options{}"+tune, `%%
read := dataset.Options{Label: []string{"y"}}`+tune, `%%
notebook.Show(mat.NewDense(1, 1, []float64{42}))
build, _ := debug.ReadBuildInfo()
fmt.Println(build)`, "%%\nundeclared()")
	if text := p.fails(p.start(), `dataset.Options{Label: []string{"y"}}`); strings.Contains(text, "--") {
		t.Errorf("without a label, the cell shows:\n%s", text)
	}
	p.passes(p.start(), "x1, x2, x3, x4")
	p.await(cell(1) + `.querySelector("img").naturalWidth`)
	gonum, err := exec.Command("go", "list", "-C", checkout, "-m", "-f", "{{.Path}}\t{{.Version}}", "gonum.org/v1/gonum").Output()
	check(t, err)
	p.passes(p.start(), "[42]", strings.TrimSpace(string(gonum))) // Importing Gonum must not change its version.
	p.fails(p.start(), "undefined: undeclared")
}
