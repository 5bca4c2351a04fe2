package notebook

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/optcert/optcert/pkg/result"
)

// explain words an error for someone who writes Go. The library's messages name
// the flags of the command, and each is replaced by what a program sets instead.
// The caller's own errors, and its words around one of optcert's, stay as they are.
func explain(err error) string {
	if errors.Is(err, context.Canceled) {
		return "interrupted"
	}
	text := err.Error()
	if inner := errors.Unwrap(err); inner != nil {
		if before, ok := strings.CutSuffix(text, inner.Error()); ok {
			return before + explain(inner)
		}
	}
	// Two messages name a flag though no input is at fault, and nobody else has those flags.
	if errors.Is(err, result.ErrInput) || strings.Contains(text, " --mnist,") || strings.HasSuffix(text, " --embed-data") {
		return inGo(text)
	}
	return text
}

// describeInGo respells the flags in an answer's facts, such as why it has no
// proof. The names of columns are the user's, as is all that its own types say.
func describeInGo(answer result.Describer) result.Description {
	d := answer.Describe()
	if t := reflect.Indirect(reflect.ValueOf(answer)).Type(); !ours(t.PkgPath()) || t == reflect.TypeOf(d) {
		return d
	}
	d.Facts = slices.Clone(d.Facts)
	for i, fact := range d.Facts {
		if fact.Name != "columns" && fact.Name != "label" {
			d.Facts[i].Text = inGo(fact.Text)
		}
	}
	return d
}

// A spelling is the Go for a flag: a field of a struct, or else a function.
type spelling struct {
	owner, name string
	// value, if a message may give one after the flag, captures it. write turns it into Go.
	value string
	write func(string) string
}

func spellings() map[string]spelling {
	const (
		options = "dataset.Options"
		columns = `([\pL\pN_.-]+(?:,[\pL\pN_.-]+)*)(?:[,;)]|$)`
	)
	word := func(value string) string { return `"` + value + `"` }
	list := func(value string) string { return "[]string{" + word(strings.ReplaceAll(value, ",", `", "`)) + "}" }
	return map[string]spelling{
		"array":        {owner: options, name: "Array"},
		"certificate":  {"certify.Settings", "Method", `(FILE or --method prove)`, func(string) string { return "certify.MethodProve" }},
		"classes":      {owner: options, name: "Classes"},
		"columns":      {options, "Columns", columns, list},
		"data":         {owner: "certify", name: "Data"},
		"decimal":      {options, "Decimal", `(point|comma)\b`, word},
		"divide-by":    {owner: options, name: "DivideBy"},
		"drop":         {options, "Drop", columns, list},
		"embed-data":   {owner: "certificate", name: "WriteWithData"},
		"header":       {options, "Header", `(yes|no)\b`, word},
		"intercept":    {owner: options, name: "Intercept"},
		"label":        {options, "Label", columns, list},
		"labels":       {owner: options, name: "Labels"},
		"mnist":        {owner: "mnist.Options", name: "Dir"},
		"samples":      {owner: "certify.Loss", name: "PartOf"},
		"skip-missing": {owner: options, name: "SkipMissing"},
		"standardize":  {owner: options, name: "Standardize"},
		"zero-below":   {"certify.LossSettings", "ZeroBelow", `(\d(?:[\d.e+-]*\d)?)`, strings.TrimSpace},
	}
}

// inGo replaces each flag that stands as a word of its own. Messages quote what
// they cite from a file, and that is passed over.
func inGo(text string) string {
	quoteOrFlag := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|(?:^|[ (])--([a-z-]+)(?:[ ,;:)]|$)`)
	var out strings.Builder
	for at := quoteOrFlag.FindStringSubmatchIndex(text); at != nil; at = quoteOrFlag.FindStringSubmatchIndex(text) {
		from, to := at[2], at[3]
		s, known := spellings()[text[max(from, 0):max(to, 0)]]
		if !known {
			out.WriteString(text[:at[1]])
			text = text[at[1]:]
			continue
		}
		out.WriteString(text[:from-len("--")])
		text = text[to:]
		if value := regexp.MustCompile("^ " + s.value).FindStringSubmatch(text); len(value) > 1 {
			fmt.Fprintf(&out, "%s{%s: %s}", s.owner, s.name, s.write(value[1]))
			text = text[len(" "+value[1]):]
		} else {
			out.WriteString(s.owner + "." + s.name)
		}
	}
	return out.String() + text
}
