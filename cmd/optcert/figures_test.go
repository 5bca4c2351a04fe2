package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func requireStart(t *testing.T, path, want string) {
	t.Helper()
	if file, err := os.ReadFile(path); err != nil || !strings.HasPrefix(string(file), want) {
		t.Errorf("%s does not start with %q (error %v)", path, want, err)
	}
}

func TestFiguresWritesTheReport(t *testing.T) {
	t.Chdir(t.TempDir())
	values := answer(t, "figures", "fig03", "1", "--format", "png,pdf")
	if len(values["figures"].([]any)) != 2 {
		t.Errorf("got %v", values)
	}
	for name, want := range map[string]string{"fig01.pdf": "%PDF", "fig03.png": "\x89PNG", "fig03.csv": "sweep,optimizer", "index.html": "<!DOCTYPE"} {
		requireStart(t, filepath.Join("figures", name), want)
	}
}

func TestDefaultNamesSpareTheUsersFiles(t *testing.T) {
	for name, line := range map[string]string{"spectrum.png": "plot spectrum", "index.html": "figures 1 --out .", "fig01.png": "figures 1 --out ."} {
		t.Chdir(t.TempDir())
		answer(t, strings.Fields(line)...)
		answer(t, strings.Fields(line)...)
		if err := os.WriteFile(name, []byte("mine"), 0o600); err != nil {
			t.Fatal(err)
		}
		if code, _, stderr := optcert(t, strings.Fields(line)...); code != exitBadInput || !strings.Contains(stderr, name) {
			t.Errorf("%s: exit code %d: %s", line, code, stderr)
		}
		requireStart(t, name, "mine")
	}
}

func TestPlotsNameTheirColumnsAndAssumptions(t *testing.T) {
	inTrainingFolder(t)
	for _, line := range []string{"sweep --lr 0.1,0.2 --batch 1 --sampling fixed", "region --batch 1,2 --sampling fixed", "spectrum"} {
		values := answer(t, strings.Fields("plot "+line+" --data line.csv --label y --out a.csv")...)
		if values["label"] != "y" || values["columns"] == nil || strings.Contains(line, "fixed") != strings.Contains(values["caption"].(string), "fixed-size") {
			t.Errorf("%s: got %v", line, values)
		}
	}
}

func TestPlotWritesPictureAndTable(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"sweep --optimizer hb,nag --momentum 0.9 --lr 0.01,0.1": "sweep,optimizer",
		"sweep --tune --batch 8,64 --show max_lr":               "sweep,optimizer",
		"tune --batch 8": "sweep,optimizer",
		"spectrum":       "eigenvalue,count",
		"region --optimizer hb,nag --momentum 0.5,0.9 --batch 8,64": "optimizer,momentum,batch,max_lr\nhb,0.5,8,",
	} {
		answer(t, strings.Fields("plot "+line+" --paper-model --out a.svg --out a.csv")...)
		requireStart(t, "a.svg", "<?xml")
		requireStart(t, "a.csv", want)
	}
}

func TestFiguresAndPlotNameBadInput(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"figures fig99":                       "choose from fig01",
		"figures --format jpg":                "png, svg or pdf",
		"figures --preset slow":               "quick or paper",
		"plot":                                "sweep, bounds, tune",
		"plot sweep --lr 0.1":                 "needs 1 or 2",
		"plot sweep --lr 0.1,0.2 --show risk": "--label-noise",
		"plot spectrum --lr 0.1":              "no use",
		"plot tune --out a.jpg":               ".png",
		"plot region --delta1 0.1,0.2":        "give one",
		"plot region --optimizer hb,adam":     "adam",
	} {
		if code, _, stderr := optcert(t, strings.Fields(line)...); code != exitBadInput || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit code %d: %s", line, code, stderr)
		}
	}
	if files, _ := os.ReadDir("."); len(files) > 0 {
		t.Errorf("bad input left %v", files)
	}
}
