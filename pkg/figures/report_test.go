package figures

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/gob"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/optcert/optcert/internal/fault"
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
	return recipe{name, "title of " + name, func(context.Context, Options) (*Figure, error) {
		f := &Figure{Caption: markup, Claims: []Claim{{markup, Supported, markup}}, Table: Table{Columns: []string{"x"}}}
		f.Table.Add(1)
		f.Picture.Panels = []chart.Panel{{Title: markup}}
		return f, nil
	}}
}

func folder(t *testing.T, dir string) (files, page string) {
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
		{"fails", "", func(context.Context, Options) (*Figure, error) { return nil, failure }},
		{"panics", "", func(context.Context, Options) (*Figure, error) { panic("broken") }},
		{"blank", "", func(context.Context, Options) (*Figure, error) { return &Figure{}, nil }},
		tinyRecipe("good"),
	}
	dir := filepath.Join(t.TempDir(), "new folder")
	report, err := writeReport(t.Context(), all, dir, ReportOptions{Formats: []chart.Format{"PNG", "svg", "pdf", "png"}})
	if !errors.Is(err, failure) || !strings.Contains(err.Error(), "panics: internal error: broken") || len(report.Outcomes) != 4 {
		t.Errorf("got %d outcomes and the error %v", len(report.Outcomes), err)
	}
	files, page := folder(t, dir)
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
	_, err := writeReport(ctx, []recipe{tinyRecipe("a"), tinyRecipe("b")}, dir, ReportOptions{Done: func(Outcome) { cancel() }})
	if files, _ := folder(t, dir); !errors.Is(err, context.Canceled) || files != "a.csv a.png index.html index.json" {
		t.Errorf("got %s and the error %v", files, err)
	}
}

func TestRedrawingOneFigureKeepsTheRestOfThePage(t *testing.T) {
	all, dir := []recipe{tinyRecipe("a"), tinyRecipe("b"), tinyRecipe("c")}, t.TempDir()
	must(writeReport(t.Context(), all, dir, ReportOptions{}))
	_, before := folder(t, dir)
	must(writeReport(t.Context(), all, dir, ReportOptions{Names: []string{"b"}}))
	if _, after := folder(t, dir); after != before {
		t.Error("the page changed")
	}
	if err := os.WriteFile(filepath.Join(dir, "index.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	must(writeReport(t.Context(), all, dir, ReportOptions{Names: []string{"b"}}))
	if _, page := folder(t, dir); strings.Count(page, "<section") != 1 {
		t.Error("a damaged list of figures was not replaced")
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
	calls := 0
	get := shared(func(context.Context, Options) (int, error) { calls++; return calls, nil })
	if a, b := must(get(t.Context(), Options{})), must(get(t.Context(), Options{})); a != 1 || b != 1 {
		t.Errorf("got %d and %d", a, b)
	}
}

func TestCSVKeepsTextAsTextAndNumbersWhole(t *testing.T) {
	table := Table{Columns: []string{"=name", "value"}}
	table.Add("=1+1", -0.30000000000000004)
	table.Add("\t@x", 2000000)
	table.Add("a,\"b\"\nc", math.NaN())
	table.Add("", 1e-300)
	var file bytes.Buffer
	if err := table.WriteCSV(&file); err != nil {
		t.Fatal(err)
	}
	got := slices.Concat(must(csv.NewReader(&file).ReadAll())...)
	want := []string{"'=name", "value", "'=1+1", "-0.30000000000000004", "'\t@x", "2000000", "a,\"b\"\nc", "", "", "1e-300"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if table.Add(1); table.WriteCSV(&file) == nil {
		t.Error("a short row was written")
	}
}

func TestFailedSaveLeavesTheFileWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.png")
	if err := UncertaintyDiagram().Save(path); err != nil {
		t.Fatal(err)
	}
	before := must(os.ReadFile(path))
	if err := new(Figure).Save(path); err == nil || !bytes.Equal(must(os.ReadFile(path)), before) {
		t.Errorf("the error is %v, or the file changed", err)
	}
}

func TestFigureIsStoredWhole(t *testing.T) {
	f := must(RateCurves(t.Context(), smallStudy()))
	var store, before, after bytes.Buffer
	var restored Figure
	err := errors.Join(gob.NewEncoder(&store).Encode(f), gob.NewDecoder(&store).Decode(&restored), f.Table.WriteCSV(&before), restored.Table.WriteCSV(&after))
	if err != nil {
		t.Fatal(err)
	}
	if before.String() != after.String() || f.String() != restored.String() || !bytes.Equal(must(f.Render(chart.SVG)), must(restored.Render(chart.SVG))) {
		t.Error("the restored figure differs")
	}
}
