package result

import (
	"fmt"
	"slices"
	"strings"
)

// Source says which part of a file an answer is about. The zero value stands for
// data that came from no file, and describes nothing.
type Source struct {
	File string
	// Columns name the columns that were used. One without a name has its number, from 1.
	Columns []string
	// Label names the columns of the targets or the class.
	Label []string
	// Notes say what was left out or assumed.
	Notes []string
	// Rounding is the relative error of storing a value in the file's type, such
	// as 2⁻²⁴ for float32. It is 0 for float64, integers and text.
	Rounding float64
}

// Origin returns s. A type that embeds a Source thereby offers it to [SourceOf].
func (s Source) Origin() Source { return s }

// SourceOf returns the source of data that carries one, and otherwise the zero Source.
func SourceOf(data any) Source {
	if sourced, ok := data.(interface{ Origin() Source }); ok {
		s := sourced.Origin()
		s.Columns, s.Label, s.Notes = slices.Clone(s.Columns), slices.Clone(s.Label), slices.Clone(s.Notes)
		return s
	}
	return Source{}
}

// About adds the source's columns, label and notes, as facts and as values.
func (d *Description) About(s Source) {
	if len(s.Columns) > 0 {
		from := ""
		if s.File != "" {
			from = " of " + s.File
		}
		d.Say("columns", "%s%s", abridged(s.Columns), from)
		d.Set("columns", s.Columns)
	}
	if len(s.Label) > 0 {
		d.Say("label", "%s", abridged(s.Label))
		d.Set("label", strings.Join(s.Label, ","))
	}
	for _, note := range s.Notes {
		d.Say("note", "%s", note)
	}
	if len(s.Notes) > 0 {
		d.Set("notes", s.Notes)
	}
}

// abridged keeps both ends of a long list, where a stray index or target would stand.
func abridged(names []string) string {
	const end = 6
	if n := len(names); n > 2*end {
		return fmt.Sprintf("%s, …, %s (%d in all)", strings.Join(names[:end], ", "), strings.Join(names[n-end:], ", "), n)
	}
	return strings.Join(names, ", ")
}
