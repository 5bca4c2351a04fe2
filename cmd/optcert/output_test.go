package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestEveryOutputFlagIsChecked(t *testing.T) {
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			takes, usage := pflag.UnquoteUsage(f)
			isOutput := takes == "FILE" && (strings.Contains(usage, "write ") || strings.HasPrefix(usage, "draw "))
			if isOutput && f.Annotations[anyOutput] == nil {
				t.Errorf("%s --%s writes a file, and is not marked with writes", cmd.CommandPath(), f.Name)
			}
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newRoot(&app{}))
}

func TestOutputsReplaceNoInput(t *testing.T) {
	program, err := os.ReadFile("../../examples/lyapunov.dat-s")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	for _, err := range []error{os.WriteFile("s", program, 0o600), os.Symlink("s", "link"), os.Link("s", "twin"), os.Mkdir("d", 0o700), os.Symlink("d", "e")} {
		if err != nil {
			t.Skip(err)
		}
	}
	for command, cause := range map[string]string{
		"solve s --solution s":                            "also an input",
		"solve s --solution link":                         "also an input",
		"solve link --solution twin":                      "also an input",
		"risk --lr 0.1 --start s --plot s":                ".png",
		"rate --lr 0.1 --spectrum s --export d/../s":      "also an input",
		"rate --lr 0.1 --mosek-license s --certificate s": "also an input",
		"rate --lr 0.1 --certificate d/a --witness e/a":   "both name",
		"solve s --solution d":                            "is a folder",
		"solve s --solution missing/a":                    "no folder missing",
		"solve s --solution=":                             "is empty",
	} {
		var stdout, stderr strings.Builder
		if code := run(t.Context(), strings.Fields(command), &stdout, &stderr); code != exitBadInput || !strings.Contains(stderr.String(), cause) {
			t.Errorf("%s: exit code %d and %q; want a refusal that says %q", command, code, stderr.String(), cause)
		}
	}
	left, _ := filepath.Glob("d/*")
	if now, _ := os.ReadFile("s"); string(now) != string(program) || len(left) > 0 {
		t.Errorf("the input changed, or files were left: %v", left)
	}
}
