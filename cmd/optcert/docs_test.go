package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
)

// TestDocumentedCommands runs the optcert lines in each page's sh fences, in
// order, in a folder with a copy of examples/. A line that ends in "# slow" or
// "# needs …" is only checked for valid flags, and one that ends in "# exits 1"
// or "# exits 2" must do that.
func TestDocumentedCommands(t *testing.T) {
	repository, _ := filepath.Abs("../..")
	pages, _ := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	readme, _ := filepath.Glob(filepath.Join(repository, "README.md"))
	found := 0
	for _, page := range append(readme, pages...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		lines := documentedCommands(string(text))
		found += len(lines)
		t.Run(filepath.Base(page), func(t *testing.T) {
			inCopyOfExamples(t, repository)
			for _, line := range lines {
				runDocumented(t, line)
			}
		})
	}
	if found == 0 {
		t.Error("the docs show no command")
	}
}

func TestExamplesInHelpHaveValidFlags(t *testing.T) {
	commands := newRoot(&app{}).Commands()
	for i := 0; i < len(commands); i++ {
		commands = append(commands, commands[i].Commands()...)
		for _, line := range documentedCommands("```sh\n" + commands[i].Example + "\n```") {
			runDocumented(t, line+" # slow")
		}
	}
}

func inCopyOfExamples(t *testing.T, repository string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.CopyFS("examples", os.DirFS(filepath.Join(repository, "examples"))); err != nil {
		t.Fatal(err)
	}
}

// documentedCommands returns what follows the program's name in each command.
func documentedCommands(page string) []string {
	fence := regexp.MustCompile("(?ms)^ *```sh\n(.*?)^ *```")
	command := regexp.MustCompile(`(?m)^ *(?:optcert|go run \./cmd/optcert) (.*)$`)
	var lines []string
	for _, block := range fence.FindAllStringSubmatch(strings.ReplaceAll(page, "\r\n", "\n"), -1) {
		for _, match := range command.FindAllStringSubmatch(strings.ReplaceAll(block[1], "\\\n", " "), -1) {
			lines = append(lines, match[1])
		}
	}
	return lines
}

func runDocumented(t *testing.T, line string) {
	t.Helper()
	args, err := shlex.Split(line)
	if err != nil {
		t.Fatalf("optcert %s: %v", line, err)
	}
	var redirect []string
	if i := slices.IndexFunc(args, func(arg string) bool { return arg == ">" || arg == "|" }); i >= 0 {
		args, redirect = args[:i:i], args[i:]
	}
	if regexp.MustCompile(`# (slow|needs )`).MatchString(line) {
		if err := checkUsage(args); err != nil {
			t.Errorf("optcert %s: %v", line, err)
		}
		return
	}
	want := exitAnswered
	if stated := regexp.MustCompile(`# exits ([12])`).FindStringSubmatch(line); stated != nil {
		want = int(stated[1][0] - '0')
	}
	code, stdout, stderr := optcert(t, args...)
	if code != want {
		t.Errorf("optcert %s: exit code %d, want %d\n%s%s", line, code, want, stdout, stderr)
	}
	if len(redirect) == 2 && redirect[0] == ">" {
		if err := os.WriteFile(redirect[1], []byte(stdout), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func checkUsage(args []string) error {
	cmd, rest, err := newRoot(&app{stdout: io.Discard, stderr: io.Discard}).Find(args)
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if err == nil {
		err = cmd.ValidateArgs(cmd.Flags().Args())
	}
	return err
}
