package figures

import (
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"
)

//go:embed index.html.tmpl
var indexTemplate string

// index is what the report's page shows.
type index struct {
	Preset   Preset
	Sections []section
	// Tally counts the claims by verdict.
	Tally map[Verdict]int
}

type section struct {
	Outcome
	Image template.URL
	// Width is in CSS pixels, chosen so that type has one size in every picture.
	Width int
}

func newIndex(r *Report, preset Preset) index {
	page := index{Preset: preset, Tally: map[Verdict]int{}}
	for _, out := range r.Outcomes {
		s := section{Outcome: out}
		if out.png != nil {
			width, _, _ := out.Figure.Picture.Size() // It has been drawn already.
			s.Width = int(1.6 * width)
			s.Image = template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(out.png))
		}
		if out.Figure != nil {
			for _, c := range out.Figure.Claims {
				page.Tally[c.Verdict]++
			}
		}
		page.Sections = append(page.Sections, s)
	}
	return page
}

func (page index) write(w io.Writer) error {
	class := func(v Verdict) string { return strings.ReplaceAll(string(v), " ", "-") }
	t, err := template.New("index").Funcs(template.FuncMap{"class": class}).Parse(indexTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, page)
}
