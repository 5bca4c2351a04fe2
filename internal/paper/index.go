package paper

import (
	"cmp"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/nativesdp"
)

//go:embed index.html.tmpl
var indexTemplate string

const (
	indexFormat  = "optcert-report"
	indexVersion = 1
)

// index is what index.html shows. Less its images, it is also index.json.
type index struct {
	Format   string    `json:"format"`
	Version  int       `json:"version"`
	Sections []section `json:"figures"`
}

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
	Width int          `json:"width,omitempty"`
	Image template.URL `json:"-"`
}

func newSection(out Outcome, o Options) section {
	s := section{Name: out.Name, Title: out.Title, Preset: cmp.Or(o.Preset, Quick), Files: out.Files}
	if s.Backend = (nativesdp.Backend{}).Name(); o.Backend != nil {
		s.Backend = o.Backend.Name()
	}
	if out.Err != nil {
		s.Err = out.Err.Error()
	}
	if out.Figure != nil {
		s.Caption, s.Claims = out.Figure.Caption, out.Figure.Claims
	}
	if out.png != nil {
		width, _, _ := out.Figure.Picture.Size() // It has been drawn already.
		s.Width, s.Image = int(1.6*width), dataURL(out.png)
	}
	return s
}

func dataURL(png []byte) template.URL {
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(png))
}

// earlierSections returns what the folder's page shows now, if that is known.
func earlierSections(dir string) []section {
	var earlier index
	file, err := os.ReadFile(filepath.Join(dir, "index.json"))
	if err != nil || json.Unmarshal(file, &earlier) != nil || earlier.Format != indexFormat || earlier.Version != indexVersion {
		return nil
	}
	return earlier.Sections
}

// writeIndex writes the page of the new outcomes, and of the earlier figures
// whose PNG is still in the folder. It returns the page's path, if it was written.
func writeIndex(dir string, all []recipe, outcomes []Outcome, o Options) (string, error) {
	page := index{Format: indexFormat, Version: indexVersion}
	earlier := earlierSections(dir)
	for _, r := range all {
		if i := slices.IndexFunc(outcomes, func(out Outcome) bool { return out.Name == r.name }); i >= 0 {
			page.Sections = append(page.Sections, newSection(outcomes[i], o))
		} else if i := slices.IndexFunc(earlier, func(s section) bool { return s.Name == r.name && slices.Contains(s.Files, r.name+".png") }); i >= 0 {
			if png, err := os.ReadFile(filepath.Join(dir, r.name+".png")); err == nil {
				earlier[i].Image = dataURL(png)
				page.Sections = append(page.Sections, earlier[i])
			}
		}
	}
	path := filepath.Join(dir, "index.html")
	if err := safefile.Write(path, page.writeHTML); err != nil {
		return "", err
	}
	return path, safefile.Write(filepath.Join(dir, "index.json"), page.writeJSON)
}

// Tally counts the claims by verdict.
func (page index) Tally() map[plot.Verdict]int {
	tally := map[plot.Verdict]int{}
	for _, s := range page.Sections {
		for _, c := range s.Claims {
			tally[c.Verdict]++
		}
	}
	return tally
}

func (page index) writeHTML(w io.Writer) error {
	class := func(v plot.Verdict) string { return strings.ReplaceAll(string(v), " ", "-") }
	t, err := template.New("index").Funcs(template.FuncMap{"class": class}).Parse(indexTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, page)
}

func (page index) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(page)
}
