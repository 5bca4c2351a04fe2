package docs

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// read returns the text of the repository's files that match, by name.
func read(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	t.Chdir(".") // Tells go test's cache where TestMain went, so that a changed page is tested again.
	files := map[string]string{}
	for _, pattern := range patterns {
		names, err := filepath.Glob(pattern)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			files[filepath.ToSlash(name)] = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
	}
	if len(files) == 0 {
		t.Fatalf("no file matches %v", patterns)
	}
	return files
}

func pages(t *testing.T) map[string]string {
	t.Helper()
	return read(t, "*.md", "docs/*.md", "examples/*.md", "docs/*/*.md")
}

// TestGoSnippetsAreRun requires the lines of each go fence to stand, in order, in
// one Example whose output is checked or in one notebook. A snippet may so leave
// out set-up and error handling, but holds no line that is never run. A fence with
// a line "%%" is a notebook's cell, and "optcert-lab check" runs it as it stands.
func TestGoSnippetsAreRun(t *testing.T) {
	programs, found := append(examples(t), notebooks(t)...), 0
	fence := regexp.MustCompile("(?ms)^ *```go\n(.*?)^ *```")
	for name, page := range pages(t) {
		for _, snippet := range fence.FindAllStringSubmatch(page, -1) {
			found++
			lines := codeLines(snippet[1])
			if slices.Contains(lines, "%%") {
				continue
			}
			if strings.Contains(snippet[1], "notebook.") {
				t.Errorf("%s: this is meant for a notebook, and fails there without a line %%%%:\n%s", name, snippet[1])
			} else if !slices.ContainsFunc(programs, func(program []string) bool { return isExcerpt(lines, program) }) {
				t.Errorf("%s: no Example or notebook has these lines:\n%s", name, snippet[1])
			}
		}
	}
	if found == 0 {
		t.Error("the docs show no Go")
	}
}

func examples(t *testing.T) (programs [][]string) {
	function := regexp.MustCompile(`(?ms)^func Example\w*\(\) \{\n.*?^\}`)
	for _, file := range read(t, "pkg/*/*_test.go", "pkg/*/*/*_test.go", "test/docs/example_test.go") {
		for _, example := range function.FindAllString(file, -1) {
			if strings.Contains(example, "// Output:") { // Others are only compiled.
				programs = append(programs, codeLines(example))
			}
		}
	}
	return programs
}

func notebooks(t *testing.T) (programs [][]string) {
	for name, file := range read(t, "notebooks/*.ipynb") {
		var notebook struct {
			Cells []struct {
				Type   string `json:"cell_type"`
				Source []string
			}
		}
		if err := json.Unmarshal([]byte(file), &notebook); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var lines []string
		for _, cell := range notebook.Cells {
			if cell.Type == "code" {
				lines = append(lines, codeLines(strings.Join(cell.Source, ""))...)
			}
		}
		programs = append(programs, lines)
	}
	return programs
}

// codeLines drops comments, spacing and "_ =", and calls every context ctx.
func codeLines(code string) (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(code, "context.Background()", "ctx")) {
		line, _, _ = strings.Cut(line, "// ")
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.TrimPrefix(strings.Join(words, " "), "_ = "))
		}
	}
	return lines
}

func isExcerpt(lines, program []string) bool {
	for _, line := range program {
		if len(lines) > 0 && line == lines[0] {
			lines = lines[1:]
		}
	}
	return len(lines) == 0
}

func TestRelativeLinksLeadSomewhere(t *testing.T) {
	pages := pages(t)
	code := regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	link := regexp.MustCompile(`(?:\]\(|src=")([^:#)"]*)(#[^)"]*)?[)"]`)
	for name, page := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
			target, anchor := name, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(name), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, target)
			} else if anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s links to %s%s, which is no heading there", name, target, anchor)
			}
		}
	}
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		names = append(names, "#"+strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(heading[1], "")), " ", "-"))
	}
	return names
}
