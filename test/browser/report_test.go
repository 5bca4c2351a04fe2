package browser

import (
	"context"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// openReport writes a report of the named figures, and opens it on a phone in dark mode.
func openReport(t *testing.T, names ...string) context.Context {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.Command("go", append([]string{"run", "./cmd/optcert", "figures", "--out", dir}, names...)...)
	cmd.Dir = checkout
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	ctx, cancel := context.WithTimeout(startBrowser(t), patience)
	t.Cleanup(cancel)
	check(t, chromedp.Run(ctx,
		chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile),
		emulation.SetEmulatedMedia().WithFeatures([]*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}),
		chromedp.Navigate("file://"+filepath.Join(dir, "index.html"))))
	return ctx
}

func TestReportReadsOnAPhoneInTheDark(t *testing.T) {
	ctx := openReport(t, "fig01", "fig04", "bounds", "nss-errata")
	require := func(what, expression string) {
		t.Helper()
		var holds bool
		if check(t, chromedp.Run(ctx, chromedp.Evaluate(expression, &holds))); !holds {
			t.Errorf("it is not so that %s", what)
		}
	}
	const (
		shown = `[...document.images].filter(i => i.width && i.offsetParent)`
		// A picture has 160 dots an inch, and tick labels of 8 points.
		tickPixels = `(i => 8 * 160 / 72 * i.width / i.naturalWidth)`
	)
	require("the page fits the screen", `document.documentElement.scrollWidth <= 360`)
	require("the page is dark", `getComputedStyle(document.body).backgroundColor.match(/\d+/g).every(c => c < 40)`)
	require("a doubted claim is on the first screen", `document.querySelector(".partly-supported").getBoundingClientRect().bottom < 740`)
	require("each figure shows one picture", shown+`.length == 4`)
	require("tick labels are 9 pixels high", shown+`.map(`+tickPixels+`).every(size => size >= 9)`)
	require("every link within the page leads somewhere", `[...document.querySelectorAll("a[href^='#']")].every(a => document.getElementById(a.hash.slice(1)))`)

	const wide = `document.querySelector("#fig04 img:last-child")`
	check(t, chromedp.Run(ctx, chromedp.Click("#fig04 .narrow", chromedp.ByQuery), chromedp.WaitVisible("#fig04 .close", chromedp.ByQuery)))
	require("a picture opens at full size", wide+`.getBoundingClientRect().width == `+wide+`.naturalWidth`)
	check(t, chromedp.Run(ctx, chromedp.Click("#fig04 .close", chromedp.ByQuery), chromedp.WaitVisible("#fig04 .narrow", chromedp.ByQuery)))
}
