package plot

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/result"
)

// Numbers lists values rounded down, the safe side for a gap or a learning rate.
func Numbers(values ...float64) string {
	texts := make([]string, len(values))
	for i, v := range values {
		v, _ = strconv.ParseFloat(round.Down(v, 4), 64)
		texts[i] = chart.Digits(v, 4)
	}
	return strings.Join(texts, ", ")
}

// Figure is a picture with the numbers behind it. It is plain data, which
// encoding/gob stores whole, and may be edited before it is drawn.
type Figure struct {
	// Name is the stem of the figure's files.
	Name  string
	Title string
	// Caption says what is shown, and with which settings.
	Caption string
	// Source names the columns of the data, if it came from a file.
	Source result.Source
	// Table holds what is plotted. A diagram has none.
	Table   Table
	Picture chart.Picture
	Claims  []Claim
}

// CSV is the format of a figure's table.
const CSV chart.Format = "csv"

// Render returns the picture as the contents of a PNG, SVG or PDF file, or the table as those of a CSV file.
func (f *Figure) Render(format chart.Format) ([]byte, error) {
	switch {
	case f == nil:
		return nil, fault.Input("there is no figure")
	case format != CSV:
		return f.Picture.Render(format)
	}
	var file bytes.Buffer
	err := f.Table.WriteCSV(&file)
	return file.Bytes(), err
}

// Save writes the picture to a .png, .svg or .pdf file, or the table to a .csv
// file. A failure leaves an existing file whole.
func (f *Figure) Save(path string) error {
	format, err := FormatOf(path)
	if err != nil {
		return err
	}
	file, err := f.Render(format)
	if err != nil {
		return err
	}
	return safefile.WriteFile(path, file)
}

// FormatOf returns the format that [Figure.Save] gives a path.
func FormatOf(path string) (chart.Format, error) {
	extension := filepath.Ext(path)
	if strings.EqualFold(extension, ".csv") {
		return CSV, nil
	}
	format, err := chart.ParseFormat(extension)
	if err != nil {
		return "", fault.Input("cannot tell the format of %q; the name must end in .png, .svg, .pdf or .csv", path)
	}
	return format, nil
}

// Describe gives the title, the source of the data, the caption and the claims.
func (f *Figure) Describe() result.Description {
	if f == nil {
		return result.Description{Headline: "no figure"}
	}
	d := result.Description{Headline: f.Title, Details: f.Caption, Values: result.Values{"title": f.Title, "caption": f.Caption}}
	d.About(f.Source)
	for _, c := range f.Claims {
		d.Details += fmt.Sprintf("\n[%s] %s %s", c.Verdict, c.Statement, c.Evidence)
	}
	if len(f.Claims) > 0 {
		d.Set("claims", f.Claims)
	}
	return d
}

func (f *Figure) String() string { return f.Describe().String() }

// Letter numbers the panels of a figure: "(a) title" for panel 0.
func Letter(panel int, title string) string {
	if panel >= 26 {
		return fmt.Sprintf("(%d) %s", panel+1, title)
	}
	return fmt.Sprintf("(%c) %s", 'a'+panel, title)
}

// AddPanel appends a panel, and letters the titles once there are two.
func AddPanel(f *Figure, title string, p chart.Panel) {
	panels := f.Picture.Panels
	if p.Title = title; len(panels) > 0 {
		p.Title = Letter(len(panels), title)
	}
	if len(panels) == 1 {
		panels[0].Title = Letter(0, panels[0].Title)
	}
	f.Picture.Panels = append(panels, p)
}

// Table has one row for each plotted point.
type Table = result.Table

// Capital starts a sentence with words that begin with an ASCII letter.
func Capital(words string) string { return strings.ToUpper(words[:1]) + words[1:] }
