package paper

import (
	"context"
	"errors"
	"html"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/internal/plot/rateplot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
)

// must returns a value whose making is not what the test is about.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const markup = `<script>alert("x")</script>`

func tinyRecipe(name string) recipe {
	return recipe{name, "title of " + name, func(context.Context, Options) (*plot.Figure, error) {
		f := &plot.Figure{Caption: markup, Claims: []plot.Claim{plot.PaperA.Claim(markup, plot.Supported, markup)}, Table: plot.Table{Columns: []string{"x"}}}
		f.Table.Add(1)
		f.Picture.Panels = []chart.Panel{{Title: markup}}
		return f, nil
	}}
}

func contents(t *testing.T, dir string) (files, page string) {
	t.Helper()
	var names []string
	for _, entry := range must(os.ReadDir(dir)) {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " "), string(must(os.ReadFile(filepath.Join(dir, "index.html"))))
}

func TestFailingFiguresDoNotLoseTheOthers(t *testing.T) {
	failure := errors.New("no data")
	all := []recipe{
		{"fails", "", func(context.Context, Options) (*plot.Figure, error) { return nil, failure }},
		{"panics", "", func(context.Context, Options) (*plot.Figure, error) { panic("broken") }},
		{"blank", "", func(context.Context, Options) (*plot.Figure, error) { return &plot.Figure{}, nil }},
		tinyRecipe("good"),
	}
	dir := filepath.Join(t.TempDir(), "new folder")
	report, err := writeReport(t.Context(), all, folder(dir), ReportOptions{Formats: []chart.Format{"PNG", "svg", "pdf", "png"}})
	if !errors.Is(err, failure) || !strings.Contains(err.Error(), "panics: internal error: broken") || len(report.Outcomes) != 4 {
		t.Errorf("got %d outcomes and the error %v", len(report.Outcomes), err)
	}
	files, page := contents(t, dir)
	if want := "good.csv good.pdf good.png good.svg index.html index.json"; files != want {
		t.Errorf("got %s, want %s", files, want)
	}
	for _, want := range []string{"no data", "no panels", `src="data:image/png;base64,iVBOR`, "&lt;script&gt;", "1 supported", "proofs: native"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if strings.Contains(page, "<script") || strings.Contains(page, "http") {
		t.Error("the page holds a script or an outside address")
	}
}

func TestCancellationKeepsFinishedFigures(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	dir := t.TempDir()
	_, err := writeReport(ctx, []recipe{tinyRecipe("a"), tinyRecipe("b")}, folder(dir), ReportOptions{Done: func(Outcome) { cancel() }})
	if files, _ := contents(t, dir); !errors.Is(err, context.Canceled) || files != "a.csv a.png index.html index.json" {
		t.Errorf("got %s and the error %v", files, err)
	}
}

func TestRedrawingOneFigureKeepsTheRestOfThePage(t *testing.T) {
	all, dir := []recipe{tinyRecipe("a"), tinyRecipe("b"), tinyRecipe("c")}, t.TempDir()
	must(writeReport(t.Context(), all, folder(dir), ReportOptions{}))
	_, before := contents(t, dir)
	must(writeReport(t.Context(), all, folder(dir), ReportOptions{Names: []string{"b"}}))
	if _, after := contents(t, dir); after != before {
		t.Error("the page changed")
	}
	if strings.Count(before, `class="narrow"`) != 3 {
		t.Error("a figure has no picture for a phone")
	}
}

func TestBadRequestsWriteNothing(t *testing.T) {
	for want, o := range map[string]ReportOptions{
		"choose from fig01, fig02": {Names: []string{"fig02", "fig99"}},
		"quick or paper":           {Options: Options{Preset: "slow"}},
		"png, svg or pdf":          {Formats: []chart.Format{"jpg"}},
	} {
		dir := filepath.Join(t.TempDir(), "out")
		_, err := WriteReport(t.Context(), dir, o)
		if _, missing := os.Stat(dir); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) || missing == nil {
			t.Errorf("got %v, want %q and no folder", err, want)
		}
	}
}

func TestNamesAndStems(t *testing.T) {
	all := []recipe{tinyRecipe("fig02"), tinyRecipe("fig11"), tinyRecipe("nss-a"), tinyRecipe("nss-b"), tinyRecipe("nss-b-c")}
	for names, want := range map[string]string{"11 FIG2 fig02": "fig02 fig11", "nss": "nss-a nss-b nss-b-c", "nss-b": "nss-b"} {
		var got []string
		for _, r := range must(choose(all, strings.Fields(names))) {
			got = append(got, r.name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", names, got, want)
		}
	}
	seen := map[string]bool{}
	for _, f := range Catalogue() {
		if seen[f.Name] || f.Title == "" || canonical(f.Name) != f.Name {
			t.Errorf("the catalogue's entry %+v is repeated, untitled or misnamed", f)
		}
		seen[f.Name] = true
	}
}

func TestSharedWorkIsDoneOnce(t *testing.T) {
	searches := 0
	lrs, gaps := fromOneSearch(func(context.Context, Options) ([]*certify.Grid, error) { searches++; return []*certify.Grid{nil}, nil },
		func(_ []*certify.Grid, q rateplot.Quantity) *plot.Figure { return &plot.Figure{Name: string(q)} })
	if a, b := must(lrs(t.Context(), Options{})), must(gaps(t.Context(), Options{})); a.Name != "lr" || b.Name != "gap" || searches != 1 {
		t.Errorf("got %s and %s from %d searches", a.Name, b.Name, searches)
	}
}

func TestThePageOpensWithWhatIsInDoubt(t *testing.T) {
	all := []recipe{tinyRecipe("a"), {"b", "title of b", func(ctx context.Context, o Options) (*plot.Figure, error) {
		f := must(tinyRecipe("b").build(ctx, o))
		f.Claims = []plot.Claim{
			plot.Project.Claim("ours, false", plot.NotSupported, ""), plot.PaperB.Claim("B's, half true", plot.Partly, "its evidence"),
			plot.PaperA.Claim("A's, open", plot.Untested, ""),
		}
		return f, nil
	}}}
	dir := t.TempDir()
	must(writeReport(t.Context(), all, folder(dir), ReportOptions{}))
	_, page := contents(t, dir)
	page, _, _ = strings.Cut(html.UnescapeString(page), "All claims")
	for _, next := range []string{
		"not, or only partly, borne out", "Paper B's claims", "B's, half true", "its evidence", `href="#b"`,
		"optcert's own claims", "ours, false", "do not decide", "Paper A's claims", "A's, open",
	} {
		before, after, found := strings.Cut(page, next)
		if page = after; !found || strings.Contains(before, markup) {
			t.Fatalf("%q is missing, or comes after a claim that holds", next)
		}
	}
}
