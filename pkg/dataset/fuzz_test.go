package dataset

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/optcert/optcert/internal/numeric/valid"
)

func FuzzDecode(f *testing.F) {
	for _, text := range spellings() {
		f.Add([]byte(text), uint8(0))
	}
	arrays, _ := filepath.Glob("testdata/*/*")
	for _, path := range arrays {
		content, _ := os.ReadFile(path)
		f.Add(content, uint8(0))
	}
	f.Add([]byte(idxImages), uint8(2))
	f.Fuzz(checkLoad)
}

// FuzzWords builds text from the pieces that the rules of a layout look for.
func FuzzWords(f *testing.F) {
	pieces := []string{
		"\n", "\n", "\n", ",", ",", ",", " ", " ", ";", "\t", "0", "1", "2", "3", "0.5", "900", "-", "a", "y", "id", "NA", `"`, `""`, "# ", "(m)", ":", "qid:1", "+0j",
		"1,2,3\n", "0.5 2 4\n", "%%MatrixMarket matrix coordinate real symmetric\n", "%%MatrixMarket matrix array real skew-symmetric\n",
	}
	f.Add([]byte{17, 3, 18, 0, 14, 3, 11, 0, 12, 3, 20}, uint8(0))
	f.Fuzz(func(t *testing.T, picks []byte, choice uint8) {
		var text []byte
		for _, pick := range picks {
			text = append(text, pieces[int(pick)%len(pieces)]...)
		}
		checkLoad(t, text, choice)
	})
}

// checkLoad wants either a refusal, or finite data that agrees with its labels and its source.
func checkLoad(t *testing.T, content []byte, choice uint8) {
	options := []Options{
		{}, {Header: HeaderYes}, {Decimal: DecimalComma}, {First: 1}, {Drop: []string{"1"}}, {Columns: []string{"2-", "1"}},
		{SkipMissing: true}, {Label: []string{"1"}, SkipMissing: true, Intercept: true}, {Classes: true}, {Standardize: true, First: 2}, {DivideBy: 2},
		{Classes: true, SkipMissing: true}, {Header: HeaderYes, SkipMissing: true},
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 27)) // Sizes are declared, so most are refused at once.
	r := request{Options: options[int(choice/8)%len(options)], role: role(choice % 4), compact: choice&4 != 0, keepGaps: choice > 127}
	whole := io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
	got, err := r.load(t.Context(), bytes.NewReader(content), whole)
	var m *Matrix
	switch {
	case err != nil, r.role == asLabels:
	case r.role == asSpectrum:
		_, err = got.spectrum()
	case r.Classes && r.compact:
		_, err = got.labelled()
	default:
		m, err = got.matrix()
	}
	if err != nil {
		wantRefusal(t, string(content), err)
	}
	if m == nil {
		return
	}
	rows, cols := m.Dims()
	if !valid.Matrix(m.X) || slices.ContainsFunc(m.RawMatrix().Data, func(v float64) bool { return !valid.Finite(v) }) ||
		len(m.Columns) != cols || m.Y != nil && m.Y.RawMatrix().Rows*m.Outputs != rows {
		t.Fatalf("got %+v", m)
	}
}
