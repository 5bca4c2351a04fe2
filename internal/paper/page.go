package paper

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/base64"
	"html"
	"html/template"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
)

//go:embed page.html.tmpl
var pageTemplate string

// A section is one figure on the page. Less its images, it is also in index.json.
type section struct {
	Name    string       `json:"name"`
	Title   string       `json:"title"`
	Preset  Preset       `json:"preset"`
	Backend string       `json:"backend"`
	Caption string       `json:"caption,omitempty"`
	Claims  []plot.Claim `json:"claims,omitempty"`
	Files   []string     `json:"files,omitempty"`
	Err     string       `json:"error,omitempty"`
	// Width is in CSS pixels, chosen so that type has one size in every picture.
	Width int `json:"width,omitempty"`

	// Narrow is Image laid out for a phone, if it can be. Digest names Image's content.
	Image, Narrow template.URL `json:"-"`
	Digest        string       `json:"-"`
}

const (
	pixelsPerPoint = 1.6
	// narrowPanel, in points, leaves tick labels about 10 pixels high on a screen 360 wide.
	narrowPanel  = 190
	colorBarRoom = 50
	pngPrefix    = "data:image/png;base64,"
)

func dataURL(png []byte) template.URL {
	return template.URL(pngPrefix + base64.StdEncoding.EncodeToString(png))
}

func newSection(out Outcome, preset Preset, backend string) section {
	s := section{Name: out.Name, Title: out.Title, Preset: cmp.Or(preset, Quick), Backend: backend, Files: out.Files}
	if out.Err != nil {
		s.Err = out.Err.Error()
	}
	if out.Figure != nil {
		s.Caption, s.Claims = out.Figure.Caption, out.Figure.Claims
	}
	if out.png == nil {
		return s
	}
	width, _, _ := out.Figure.Picture.Size() // It has been drawn already.
	s.Width, s.Image, s.Digest = int(pixelsPerPoint*width), dataURL(out.png), digest(out.png)
	if out.narrow != nil {
		s.Narrow = dataURL(out.narrow)
	}
	return s
}

// narrow draws a picture in one column, for a phone. Without that, as for a diagram, a phone scrolls the wide one.
func narrow(p chart.Picture) []byte {
	if len(p.Panels) == 0 || p.Panels[0].Bare {
		return nil
	}
	p.Columns, p.PanelWidth, p.PanelHeight, p.ShareX = 1, narrowPanel, min(cmp.Or(p.PanelHeight, 150), narrowPanel), false
	if p.Panels[0].Heatmap != nil {
		p.PanelWidth -= colorBarRoom
	}
	png, _ := p.Render(chart.PNG) // A fault in the picture is reported for the wide one.
	return png
}

// restore finds the images of an earlier section: its PNG in the folder, and the narrow one in the earlier page.
func (f folder) restore(x *index, s section, page string) (section, bool) {
	png, _ := f.own(x, s.Name+".png")
	s.Image, s.Digest = dataURL(png), digest(png)
	if _, rest, found := strings.Cut(page, `data-of="`+s.Digest+`" src="`+pngPrefix); found {
		encoded, _, _ := strings.Cut(rest, `"`)
		s.Narrow = template.URL(pngPrefix + html.UnescapeString(encoded))
	}
	return s, len(png) > 0 && slices.Contains(s.Files, s.Name+".png")
}

// writePage shows the new sections, and the earlier ones whose PNG is still in the folder.
func (f folder) writePage(all []recipe, fresh []section) error {
	x, err := f.index()
	if err != nil {
		return err
	}
	content, _ := f.own(x, pageName) // Writing it refuses a page that is not ours.
	earlier, earlierPage := x.Sections, string(content)
	x.Sections = nil
	for _, r := range all {
		named := func(s section) bool { return s.Name == r.name }
		if i := slices.IndexFunc(fresh, named); i >= 0 {
			x.Sections = append(x.Sections, fresh[i])
		} else if i := slices.IndexFunc(earlier, named); i >= 0 {
			if s, ok := f.restore(x, earlier[i], earlierPage); ok {
				x.Sections = append(x.Sections, s)
			}
		}
	}
	t, err := template.New(pageName).Funcs(template.FuncMap{
		"class": func(v plot.Verdict) string { return strings.ReplaceAll(string(v), " ", "-") },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := t.Execute(&page, x); err != nil {
		return err
	}
	return f.write(x, pageName, page.Bytes())
}

// A group is the claims of one source.
type group struct {
	Heading string
	Claims  []placedClaim
}

// A placedClaim knows the figure that tests it.
type placedClaim struct {
	plot.Claim
	Figure, Title string
}

// groups sorts by source the claims that have one of the verdicts, or all if none is given.
func groups(sections []section, verdicts ...plot.Verdict) (list []group) {
	for _, source := range []struct {
		plot.Source
		heading string
	}{
		{plot.PaperA, "Paper A's claims"}, {plot.PaperB, "Paper B's claims"}, {plot.Project, "optcert's own claims"},
		{"", "Claims from an earlier report, which did not record their source"},
	} {
		g := group{Heading: source.heading}
		for _, s := range sections {
			for _, c := range s.Claims {
				if c.Source == string(source.Source) && (verdicts == nil || slices.Contains(verdicts, c.Verdict)) {
					g.Claims = append(g.Claims, placedClaim{c, s.Name, s.Title})
				}
			}
		}
		if len(g.Claims) > 0 {
			list = append(list, g)
		}
	}
	return list
}

// The template calls these.

func (x *index) Doubted() []group  { return groups(x.Sections, plot.NotSupported, plot.Partly) }
func (x *index) Untested() []group { return groups(x.Sections, plot.Untested) }
func (x *index) All() []group      { return groups(x.Sections) }
func (s section) Groups() []group  { return groups([]section{s}) }

func (g group) Tally() string {
	var claims []plot.Claim
	for _, c := range g.Claims {
		claims = append(claims, c.Claim)
	}
	return plot.Tally(claims)
}
