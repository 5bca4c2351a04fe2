package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/optcert/optcert/pkg/figures"
)

func TestMistakesSayWhatToDo(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("GoNB does not run on Windows")
	}
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	occupied := t.TempDir()
	own := filepath.Join(occupied, "python")
	if err := os.WriteFile(own, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("OPTCERT_LAB", occupied) // So that no case can install anything.
	expect := func(code int, advice string, args ...string) {
		t.Helper()
		var out strings.Builder
		if got := run(t.Context(), args, &out, &out); got != code || !strings.Contains(out.String(), advice) {
			t.Errorf("%v: exit code %d and %q, want %d and %q", args, got, &out, code, advice)
		}
	}
	expect(1, "choose a free port with --port", "--port", fmt.Sprint(taken.Addr().(*net.TCPAddr).Port))
	expect(2, "from 1 to 65535", "--port", "70000")
	expect(2, "not an IP address", "--ip", "")
	expect(2, "not a folder", "--notebooks", own)
	expect(2, "--help", "instal")
	expect(2, "not a Jupyter notebook", "check", own)
	expect(2, "new or empty folder", "install")
	if content, _ := os.ReadFile(own); string(content) != "mine" {
		t.Error("a file of the user's was replaced")
	}
	t.Chdir(occupied)
	expect(2, "inside a checkout", "install")
	t.Setenv("PATH", "")
	expect(1, "install Go", "install")
}

func TestTheFirstInstallerFoundIsUsed(t *testing.T) {
	t.Setenv("MAMBA_EXE", "")
	t.Setenv("CONDA_EXE", "/conda/bin/conda")
	for have, want := range map[string]string{
		"conda micromamba python3": "micromamba create",
		"python3 mamba":            "mamba create",
		"python3 /conda/bin/conda": "/conda/bin/conda create",
		"python3":                  "pip install --quiet jupyterlab==" + jupyterLabVersion,
		"":                         "install micromamba, mamba or conda",
	} {
		steps, err := jupyterSteps("prefix", func(name string) (string, error) {
			if slices.Contains(strings.Fields(have), name) {
				return name, nil
			}
			return "", exec.ErrNotFound
		})
		if got := fmt.Sprint(steps, err); !strings.Contains(got, want) {
			t.Errorf("with %q: %s", have, got)
		}
	}
}

func TestAStepRunsAgainUnlessItWasCompleted(t *testing.T) {
	l, runs := &lab{dir: t.TempDir()}, 0
	for i, c := range []struct {
		pins string
		err  error
		runs int
	}{{"1", errors.New("cut short"), 1}, {"1", nil, 2}, {"1", nil, 2}, {"2", nil, 3}} {
		err := l.once(t.Context(), "part", c.pins, "program", func(context.Context) error {
			runs++
			return errors.Join(os.MkdirAll(l.path("part", "bin", "program"), 0o700), c.err)
		})
		if !errors.Is(err, c.err) || runs != c.runs {
			t.Errorf("call %d: %d runs, %v", i+1, runs, err)
		}
	}
}

func withOutputs(t *testing.T, outputs ...string) document {
	t.Helper()
	d, err := parseDocument([]byte(`{"nbformat":4,"cells":[{"outputs":[` + strings.Join(outputs, ",") + `]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestJudge(t *testing.T) {
	const picture = `{"output_type":"display_data","data":{"image/png":"/home/me/AAAA"}}`
	saved := withOutputs(t, picture)
	for want, outputs := range map[string][]string{
		"<nil>":           {picture, `{"name":"stdout","text":"/home/meg"}`},
		"undefined: x":    {picture, `{"output_type":"error","traceback":["undefined: x"]}`},
		"standard error":  {picture, `{"name":"stderr","text":["no"]}`},
		"drew 0 pictures": {`{"data":{"image/png":""}}`},
		"/home/me":        {picture, `{"data":{"text/html":["in ","/home/me/x"]}}`},
		"script":          {picture, `{"data":{"text/html":"<script></script>"}}`},
	} {
		if got := fmt.Sprint(withOutputs(t, outputs...).judge(saved, []string{"/home/me", "/", ""})); !strings.Contains(got, want) {
			t.Errorf("%v: got %s, want %s", outputs, got, want)
		}
	}
}

func TestTheCellsOfAPage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	page := "```go\nprogram(7 %% 2)\n```\n```sh\n%%\n```\n%%\n```go\nvar a = 1\n\n%%\nshow(a)\n```\n```go\r\n%%\r\nb()\r\n```"
	if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	d, err := read(path)
	var cells []string
	for _, cell := range d.children("cells") {
		cells = append(cells, cell.text("source"))
	}
	if err != nil || !slices.Equal(cells, []string{"var a = 1\n\n%%\nshow(a)\n", "%%\r\nb()\r\n"}) {
		t.Errorf("got %q and %v", cells, err)
	}
}

func TestSavedNotebooksShowEveryFigureOfThePapers(t *testing.T) {
	paths, _ := filepath.Glob("../../notebooks/*.ipynb")
	shown := map[string]bool{}
	for _, path := range paths {
		d, err := readDocument(path)
		if err == nil {
			err = d.judge(d, []string{"/home", "/Users", "/tmp"})
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
		if size := len(d.encode()); size > 1500<<10 {
			t.Errorf("%s has %d bytes, which is slow to open and to clone", path, size)
		}
		for _, cell := range d.children("cells") {
			for _, output := range cell.children("outputs") {
				shown[output.child("metadata").text("figure")] = true
			}
		}
	}
	for _, f := range figures.Catalogue() {
		if (strings.HasPrefix(f.Name, "fig") || strings.HasPrefix(f.Name, "nss-")) && !shown[f.Name] {
			t.Errorf("no notebook shows %s", f.Name)
		}
	}
}
