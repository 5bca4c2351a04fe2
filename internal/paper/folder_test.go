package paper

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
)

func put(t *testing.T, dir folder, name, content string) {
	t.Helper()
	if err := os.WriteFile(dir.path(name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func releasedReport(t *testing.T) folder {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/released")); err != nil {
		t.Fatal(err)
	}
	return folder(dir)
}

func TestAUsersFileStopsTheReportBeforeAnyWork(t *testing.T) {
	all := []recipe{tinyRecipe("a"), tinyRecipe("b")}
	o := ReportOptions{Formats: []chart.Format{chart.PNG, chart.PDF}}
	for _, name := range []string{"index.html", "index.json", "b.png", "b.csv", "b.pdf"} {
		empty, ours := folder(t.TempDir()), folder(t.TempDir())
		must(writeReport(t.Context(), all, ours, o))
		for _, dir := range []folder{empty, ours, releasedReport(t)} {
			const mine = `{"version": 1}`
			put(t, dir, name, mine)
			watched := o
			watched.Start = func(Info) { t.Errorf("%s: work began", name) }
			_, err := writeReport(t.Context(), all, dir, watched)
			if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), name) || string(must(dir.read(name))) != mine {
				t.Errorf("%s: got %v, or the file changed", name, err)
			}
		}
		if n := len(must(os.ReadDir(string(empty)))); n != 1 {
			t.Errorf("%s: the refusal left %d files", name, n)
		}
	}
}

func TestAFileThatAppearsDuringTheWorkIsKept(t *testing.T) {
	dir := folder(t.TempDir())
	_, err := writeReport(t.Context(), []recipe{tinyRecipe("a")}, dir, ReportOptions{Start: func(Info) { put(t, dir, "a.png", "mine") }})
	if err == nil || string(must(dir.read("a.png"))) != "mine" {
		t.Errorf("got %v, or the file changed", err)
	}
}

func TestOurOwnFolderIsWrittenAgain(t *testing.T) {
	runs := 0
	changing := func(name string) recipe {
		return recipe{name, name, func(ctx context.Context, o Options) (*plot.Figure, error) {
			f := must(tinyRecipe(name).build(ctx, o))
			runs++
			f.Table.Add(runs)
			f.Picture.PanelHeight = float64(50 + runs)
			return f, nil
		}}
	}
	all, dir := []recipe{changing("a"), changing("b")}, folder(t.TempDir())
	put(t, dir, "notes.txt", "mine")
	func() { // As after a kill, the first figure is there, and the page is not.
		defer func() { _ = recover() }()
		must(writeReport(t.Context(), all, dir, ReportOptions{Done: func(Outcome) { panic("killed") }}))
	}()
	svg := []chart.Format{chart.SVG}
	for _, o := range []ReportOptions{{}, {Names: []string{"a"}, Formats: svg}, {Names: []string{"b"}}, {}, {Formats: svg}} {
		must(writeReport(t.Context(), all, dir, o))
	}
	// A kill between the index and the file leaves the file's earlier content.
	earlier := must(dir.read("a.csv"))
	must(writeReport(t.Context(), all, dir, ReportOptions{}))
	put(t, dir, "a.csv", string(earlier))
	must(writeReport(t.Context(), all, dir, ReportOptions{}))
	if files, _ := contents(t, string(dir)); files != "a.csv a.png a.svg b.csv b.png b.svg index.html index.json notes.txt" {
		t.Errorf("got %s", files)
	}
}

func TestAReportOfTheFirstReleaseOpens(t *testing.T) {
	dir := releasedReport(t)
	must(WriteReport(t.Context(), string(dir), ReportOptions{Names: []string{"9"}}))
	if _, page := contents(t, string(dir)); strings.Count(page, "<section") != 2 || !strings.Contains(page, "The overshoot is 0.416") {
		t.Error("the earlier figure is lost")
	}
	must(WriteReport(t.Context(), string(dir), ReportOptions{Names: []string{"pid"}}))
	put(t, dir, indexName, `{"format": "optcert-report", "version": 99}`)
	if _, err := WriteReport(t.Context(), string(dir), ReportOptions{}); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "version 99") {
		t.Errorf("a later version: %v", err)
	}
}

func TestAPictureFromAKilledRunDoesNotInheritClaims(t *testing.T) {
	all, dir := []recipe{tinyRecipe("a"), tinyRecipe("b")}, folder(t.TempDir())
	must(writeReport(t.Context(), all, dir, ReportOptions{}))
	func() {
		defer func() { _ = recover() }()
		must(writeReport(t.Context(), all, dir, ReportOptions{Options: Options{Preset: Paper}, Done: func(Outcome) { panic("killed") }}))
	}()
	must(writeReport(t.Context(), all, dir, ReportOptions{Names: []string{"b"}}))
	if _, page := contents(t, string(dir)); strings.Contains(page, `<section id="a"`) {
		t.Error("the page has the second run's picture, with the words of the first")
	}
}
