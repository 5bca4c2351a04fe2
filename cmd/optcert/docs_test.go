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
// or "# exits 2" must do that. A text fence right after an sh fence quotes the
// output of its last command, and must be true.
func TestDocumentedCommands(t *testing.T) {
	repository, _ := filepath.Abs("../..")
	t.Chdir(repository)
	guides, _ := filepath.Glob("docs/*.md")
	internals, _ := filepath.Glob("docs/internals/*.md")
	for _, page := range slices.Concat([]string{"README.md"}, guides, internals) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.ToSlash(page), func(t *testing.T) {
			inCopyOfExamples(t, repository)
			for _, command := range documentedCommands(string(text)) {
				if output := runDocumented(t, command.line); command.quote != "" && !isQuoteOf(command.quote, output) {
					t.Errorf("optcert %s prints\n%s\nbut the page quotes\n%s", command.line, output, command.quote)
				}
			}
		})
	}
}

// The pages that quote output must do so in the form that is checked.
func TestFirstPagesQuoteOutput(t *testing.T) {
	for _, page := range []string{"../../README.md", "../../docs/walkthrough.md"} {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		quoted := slices.DeleteFunc(documentedCommands(string(text)), func(c documented) bool { return c.quote == "" })
		if fences := strings.Count(string(text), "```text"); fences == 0 || len(quoted) != fences {
			t.Errorf("%s has %d text fences, and %d of them follow a command", page, fences, len(quoted))
		}
	}
}

func TestQuotesMustBeTrue(t *testing.T) {
	const output = "lr 0.25\nloss 1\ngap 2\n"
	for quote, want := range map[string]bool{
		output: true, "lr 0.25\n…\n": true, "…\nloss 1\n…\n": true,
		"lr 0.25\n": false, "lr 0.2\n…\n": false, "lr 0.25\ngap 2\n": false, "…\ngap 2\n…\nloss 1\n": false,
	} {
		if isQuoteOf(quote, output) != want {
			t.Errorf("isQuoteOf(%q) is not %v", quote, want)
		}
	}
}

// isQuoteOf reports whether quote is the output, with a line "…" wherever lines are left out.
func isQuoteOf(quote, output string) bool {
	pattern := strings.ReplaceAll("\n"+regexp.QuoteMeta(quote), "\n…\n", "\n(.*\n)+")
	return regexp.MustCompile("^" + pattern + "$").MatchString("\n" + output)
}

func TestExamplesInHelpHaveValidFlags(t *testing.T) {
	commands := newRoot(&app{}).Commands()
	for i := 0; i < len(commands); i++ {
		commands = append(commands, commands[i].Commands()...)
		for _, command := range documentedCommands("```sh\n" + commands[i].Example + "\n```") {
			runDocumented(t, command.line+" # slow")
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

// documented is a command on a page.
type documented struct {
	line  string // What follows the program's name.
	quote string // Its output, if the page shows any.
}

func documentedCommands(page string) (commands []documented) {
	fence := regexp.MustCompile("(?ms)^ *```sh\n(.*?)^ *```(?:\n+```text\n(.*?)^```)?")
	command := regexp.MustCompile(`(?m)^ *(?:optcert|go run \./cmd/optcert) (.*)$`)
	for _, block := range fence.FindAllStringSubmatch(strings.ReplaceAll(page, "\r\n", "\n"), -1) {
		matches := command.FindAllStringSubmatch(strings.ReplaceAll(block[1], "\\\n", " "), -1)
		for _, match := range matches {
			commands = append(commands, documented{line: match[1]})
		}
		if len(matches) > 0 {
			commands[len(commands)-1].quote = block[2]
		}
	}
	return commands
}

// runDocumented returns the line's standard output, which is empty if it is not run.
func runDocumented(t *testing.T, line string) string {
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
		return ""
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
	return stdout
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
