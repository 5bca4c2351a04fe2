package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/fault"
)

// node is a JSON object of a notebook file. Keys that are not known here pass through.
type node map[string]any

func (n node) child(key string) node {
	child, _ := n[key].(map[string]any)
	return child
}

func (n node) children(key string) (children []node) {
	list, _ := n[key].([]any)
	for _, item := range list {
		child, _ := item.(map[string]any)
		children = append(children, child)
	}
	return children
}

// text reads a string, which the format may store as a list of lines.
func (n node) text(key string) string {
	if s, ok := n[key].(string); ok {
		return s
	}
	var text strings.Builder
	lines, _ := n[key].([]any)
	for _, line := range lines {
		fmt.Fprint(&text, line)
	}
	return text.String()
}

// document is a notebook in Jupyter's format 4.
type document struct{ node }

func readDocument(path string) (document, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return document{}, fault.Input("%w", err)
	}
	d, err := parseDocument(file)
	if err != nil {
		return d, fault.Input("%s is not a Jupyter notebook: %w", path, err)
	}
	return d, nil
}

func parseDocument(file []byte) (d document, err error) {
	if err := json.Unmarshal(file, &d.node); err != nil {
		return d, err
	}
	if d.node["nbformat"] != 4.0 {
		return d, fmt.Errorf("its nbformat is %v, and only 4 is read", d.node["nbformat"])
	}
	return d, nil
}

// encode lays the file out as Jupyter does, so that saving there changes little.
func (d document) encode() []byte {
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetIndent("", " ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(d.node) // What was decoded can be encoded.
	return file.Bytes()
}

func picturesOf(cell node) (count int) {
	for _, output := range cell.children("outputs") {
		if output.child("data").text("image/png") != "" {
			count++
		}
	}
	return count
}

func (d document) pictures() (count int) {
	for _, cell := range d.children("cells") {
		count += picturesOf(cell)
	}
	return count
}

// words is all the text of an output.
func words(output node) string {
	text := output.text("text")
	data := output.child("data")
	for kind := range data {
		if kind != "image/png" {
			text += data.text(kind)
		}
	}
	return text
}

// judge finds what is wrong with a run of the saved notebook. GoNB reports a
// failed shell command or an unknown magic on standard error alone.
func (d document) judge(saved document, privateFolders []string) error {
	var faults []error
	before := saved.children("cells")
	for i, cell := range d.children("cells") {
		fail := func(format string, args ...any) {
			faults = append(faults, fmt.Errorf("cell %d: %s", i+1, strings.TrimSpace(fmt.Sprintf(format, args...))))
		}
		for _, output := range cell.children("outputs") {
			text := words(output)
			switch {
			case output.text("output_type") == "error":
				fail("%s", cmp.Or(output.text("evalue"), output.text("traceback")))
			case output.text("name") == "stderr":
				fail("wrote to standard error: %s", text)
			case strings.Contains(text, "<script"):
				fail("left a script in its output")
			}
			for _, folder := range privateFolders {
				if folder = strings.TrimRight(folder, "/"); folder != "" && regexp.MustCompile(regexp.QuoteMeta(folder)+`(/|[^\w-]|$)`).MatchString(text) {
					fail("shows this machine's folder %s", folder)
				}
			}
		}
		if i < len(before) && picturesOf(cell) < picturesOf(before[i]) {
			fail("drew %d pictures, and the saved cell has %d; if that is meant, clear the cell's output first", picturesOf(cell), picturesOf(before[i]))
		}
	}
	return errors.Join(faults...)
}

// tidy drops the empty outputs that finished progress bars leave.
func (d document) tidy() {
	for _, cell := range d.children("cells") {
		if outputs, ok := cell["outputs"].([]any); ok {
			cell["outputs"] = slices.DeleteFunc(outputs, func(item any) bool {
				output, _ := item.(map[string]any)
				return words(output) == "" && node(output).child("data").text("image/png") == ""
			})
		}
	}
}
