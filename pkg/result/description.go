package result

import (
	"fmt"
	"strings"
)

// A Describer is an answer that can be printed, saved as JSON and shown in a notebook.
type Describer interface {
	Describe() Description
}

// Description is everything that is said of an answer. Any part may be empty.
type Description struct {
	// Headline is the answer in one line.
	Headline string
	Tone     Tone
	// Facts are the labelled lines below the headline.
	Facts []Fact
	// Details follow the facts. Lines that start with a space keep their alignment.
	Details string
	// Formula is LaTeX without delimiters, which a notebook typesets.
	Formula string
	// Table follows the details.
	Table Table
	// Values is the answer for programs.
	Values Values
}

// Tone says how far an answer can be relied on. A notebook colours it accordingly.
type Tone int

// The tones.
const (
	Plain    Tone = iota // A computation or a measurement.
	Proved               // Good news with a proof.
	Unproved             // A proof was wanted, and there is none.
	Failed               // Divergence, or a rejected proof.
)

// Fact is one labelled line of an answer.
type Fact struct{ Name, Text string }

// Say adds a fact.
func (d *Description) Say(name, format string, args ...any) {
	d.Facts = append(d.Facts, Fact{name, fmt.Sprintf(format, args...)})
}

// Set adds a value.
func (d *Description) Set(key string, value any) {
	if d.Values == nil {
		d.Values = Values{}
	}
	d.Values[key] = value
}

// Describe makes a description its own [Describer].
func (d Description) Describe() Description { return d }

// String is the description as text, with no final newline.
func (d Description) String() string {
	var text strings.Builder
	text.WriteString(d.Headline)
	for _, f := range d.Facts {
		fmt.Fprintf(&text, "\n  %-11s %s", f.Name, f.Text)
	}
	for _, part := range []string{d.Details, d.Table.String()} {
		if part != "" {
			text.WriteString("\n\n" + strings.Trim(part, "\n"))
		}
	}
	return strings.Trim(text.String(), "\n")
}
