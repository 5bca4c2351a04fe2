package figures

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/pkg/chart"
)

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

// Claim is a statement that the figure tests.
type Claim struct {
	Statement string  `json:"statement"`
	Verdict   Verdict `json:"verdict"`
	// Evidence gives the test and the numbers that decided it.
	Evidence string `json:"evidence"`
}

// Verdict says whether a figure's numbers bear a claim out.
type Verdict string

// The verdicts.
const (
	Supported    Verdict = "supported"
	Partly       Verdict = "partly supported"
	NotSupported Verdict = "not supported"
	// Untested means that the figure has no numbers that decide the claim.
	Untested Verdict = "untested"
)

// judge gives the verdict of a claim that holds when all of its checks do.
func judge(checks ...bool) Verdict {
	switch passed := count(checks); {
	case len(checks) == 0:
		return Untested
	case passed == len(checks):
		return Supported
	case passed == 0:
		return NotSupported
	}
	return Partly
}

func count(checks []bool) (passed int) {
	for _, ok := range checks {
		if ok {
			passed++
		}
	}
	return passed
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

// letter numbers the panels of a figure: "(a) title" for panel 0.
func letter(panel int, title string) string {
	if panel >= 26 {
		return fmt.Sprintf("(%d) %s", panel+1, title)
	}
	return fmt.Sprintf("(%c) %s", 'a'+panel, title)
}
