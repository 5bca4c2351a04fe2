package plot

import (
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
	// Table holds what is plotted. A diagram has none.
	Table   Table
	Picture chart.Picture
	Claims  []Claim
}

// Render returns the picture as the contents of a PNG, SVG or PDF file.
func (f *Figure) Render(format chart.Format) ([]byte, error) { return f.Picture.Render(format) }

// Save writes the picture to a .png, .svg or .pdf file, or the table to a .csv
// file. A failure leaves an existing file whole.
func (f *Figure) Save(path string) error {
	if err := CheckPath(path); err != nil {
		return err
	}
	extension := filepath.Ext(path)
	if strings.EqualFold(extension, ".csv") {
		return safefile.Write(path, f.Table.WriteCSV)
	}
	file, err := f.Render(chart.Format(extension))
	if err != nil {
		return err
	}
	return safefile.WriteFile(path, file)
}

// CheckPath reports whether [Figure.Save] knows the path's extension, so that a
// wrong one can be refused before the figure is computed.
func CheckPath(path string) error {
	extension := filepath.Ext(path)
	if _, err := chart.ParseFormat(extension); err != nil && !strings.EqualFold(extension, ".csv") {
		return fault.Input("cannot tell the format of %q; the name must end in .png, .svg, .pdf or .csv", path)
	}
	return nil
}

// String gives the title, the caption and the claims.
func (f *Figure) String() string {
	var s strings.Builder
	fmt.Fprintf(&s, "%s\n%s", f.Title, f.Caption)
	for _, c := range f.Claims {
		fmt.Fprintf(&s, "\n[%s] %s %s", c.Verdict, c.Statement, c.Evidence)
	}
	return s.String()
}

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

// Cell is one entry of a [Table].
type Cell = result.Cell
