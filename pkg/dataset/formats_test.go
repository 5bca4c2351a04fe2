package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/result"
)

// NumPy, SciPy and scikit-learn wrote the files in testdata/same, all from one
// matrix. A name says whether the file is sparse, in float32 or labelled.
func TestFormatsAgree(t *testing.T) {
	x := mat.NewDense(4, 3, []float64{1.5, 0, -2, 0, 0, 0, 0, 4, 0.25, 3, 0, 0})
	y := []float64{2, -1, 0.5, 7}
	paths, _ := filepath.Glob("testdata/same/*")
	if len(paths) == 0 {
		t.Fatal("there are no files")
	}
	for _, path := range paths {
		is := func(word string) bool { return strings.Contains(path, word) }
		s, err := ReadStored(t.Context(), path, Options{})
		if err != nil {
			t.Fatal(err)
		}
		_, isSparse := s.X.(*CSR)
		_, isSingle := s.X.(*Float32)
		if !mat.Equal(s, x) || isSparse != is("sparse") || isSingle != (is("f4") && !isSparse) || (s.Rounding == 0x1p-24) != is("f4") || s.File != path {
			t.Errorf("%s: got %+v in %+v", path, s.X, s.Source)
		}
		if (s.Y != nil) != is("labelled") || s.Y != nil && (!slices.Equal(s.Y.RawMatrix().Data, y) || len(s.Label) != 1) {
			t.Errorf("%s: got the label %v, %v", path, s.Label, s.Y)
		}
		content, _ := os.ReadFile(path)
		if m, err := DecodeMatrix(t.Context(), iotest.HalfReader(bytes.NewReader(content)), Options{}); err != nil || !mat.Equal(m, x) {
			t.Errorf("%s as a stream: got %v, %v", path, m, err)
		}
		for _, c := range []struct {
			o    Options
			x, y []float64
		}{
			{Options{Columns: []string{"3", "1"}, First: 3, DivideBy: 2, Intercept: true}, []float64{-1, 0.75, 1, 0, 0, 1, 0.125, 0, 1}, nil},
			{Options{Label: []string{"1"}, Drop: []string{"3"}, Intercept: true}, []float64{0, 1, 0, 1, 4, 1, 0, 1}, []float64{1.5, 0, 0, 3}},
			{Options{Columns: []string{"2"}, Standardize: true}, []float64{-1 / math.Sqrt(3), -1 / math.Sqrt(3), math.Sqrt(3), -1 / math.Sqrt(3)}, nil},
			{Options{Labels: file(t, "5\nNA\n6\n8\n"), SkipMissing: true}, []float64{1.5, 0, -2, 0, 4, 0.25, 3, 0, 0}, []float64{5, 6, 8}},
		} {
			s, err1 := ReadStored(t.Context(), path, c.o)
			m, err2 := ReadMatrix(t.Context(), path, c.o)
			dense, err3 := s.Dense()
			if err := errors.Join(err1, err2, err3); err != nil {
				t.Fatalf("%+v: %v", c.o, err)
			}
			if !floats.EqualApprox(m.RawMatrix().Data, c.x, 1e-15) || !mat.Equal(s, m) || !reflect.DeepEqual(dense.Source, m.Source) ||
				!mat.Equal(dense, m) || c.y != nil && !slices.Equal(m.Y.RawMatrix().Data, c.y) {
				t.Errorf("%s with %+v: got %v and %v", path, c.o, m.X, m.Y)
			}
		}
	}
}

// The largest learning rate of gradient descent is 2 over the largest eigenvalue of XᵀX/N. NumPy gave the values.
func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, c := range []struct {
		name    string
		o       Options
		maxLR   float64
		columns string
	}{
		{"matrix-market.mtx", Options{}, 1.09142, "1 2"},
		{"numeric-header.csv", Options{Drop: []string{"1"}, Header: HeaderYes}, 2.20835, "900 925 950"},
		{"numeric-header.csv", Options{Drop: []string{"specimen"}}, 2.20835, "900 925 950"},
		{"rownames.csv", Options{Drop: []string{"1"}}, 1.41723, "u v"},
		{"xy.csv", Options{}, 1.36624, "x1 y"},
		{"header-plain.npy", Options{}, 1.55055, "1 2 3"},
		{"header-no-comma.npy", Options{}, 1.55055, "1 2 3"},
		{"header-version-3.npy", Options{}, 1.55055, "1 2 3"},
		{"r-unquoted.txt", Options{}, 1.55055, "a b c"},
		{"libsvm.txt", Options{}, 0.869616, "1 2 3"},
		{"missing-rows.csv", Options{SkipMissing: true}, 0.841549, "1 2 3"},
		{"date-column.csv", Options{Drop: []string{"day"}}, 1.62688, "load wind"},
	} {
		m, err := ReadMatrix(t.Context(), "testdata/cases/"+c.name, c.o)
		if err != nil {
			t.Fatal(err)
		}
		var svd mat.SVD
		svd.Factorize(m, mat.SVDNone)
		rows, _ := m.Dims()
		if got := 2 * float64(rows) / math.Pow(svd.Values(nil)[0], 2); !(math.Abs(got/c.maxLR-1) < 5e-6) || strings.Join(m.Columns, " ") != c.columns {
			t.Errorf("%s: got %v on the columns %v, want %v on %s", c.name, got, m.Columns, c.maxLR, c.columns)
		}
	}
	for name, remedy := range map[string]string{
		"numeric-header.csv": "--header yes", "rownames.csv": "--drop 1", "arff.arff": "ARFF", "decimal-commas.csv": "--decimal",
		"missing-rows.csv": "--skip-missing", "date-column.csv": "--drop day", "label-first.csv": "--label outcome",
		"three-arrays.npz": "--array", "diagonals.npz": "tocsr", "fields.npy": "named fields",
	} {
		_, err := ReadMatrix(t.Context(), "testdata/cases/"+name, Options{})
		wantRefusal(t, name, err, remedy)
	}
	m, err := ReadMatrix(t.Context(), "testdata/cases/three-arrays.npz", Options{Array: "train", Label: []string{"prices"}})
	if err != nil || m.X.At(2, 1) != 4 || m.Y.At(3, 0) != 7 || m.Label[0] != "prices" || !strings.Contains(m.Notes[0], `"test" left out`) {
		t.Errorf("got %+v, %v", m, err)
	}
	if s, err := ReadSpectrum(t.Context(), "testdata/cases/float32-spectrum.npy", Options{}); err != nil || s.Rounding != 0x1p-24 {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestSparseText(t *testing.T) {
	const banner = "%%MatrixMarket matrix "
	for text, want := range map[string]string{
		banner + "coordinate integer symmetric\n2 2 2\n1 1 5\n2 1 3\n":         "[5 3 3 0]",
		banner + "Coordinate Real Skew-Symmetric\r\n%\r\n2 2 1\r\n1\t2\t3\r\n": "[0 3 -3 0]",
		banner + "coordinate pattern general\n2 2 2\n2 1\n1 2\n":               "[0 1 1 0]",
		banner + "array real symmetric\n3 3\n1\n2\n3\n4\n5\n6\n":               "[1 2 3 2 4 5 3 5 6]",
		banner + "array real skew-symmetric\n3 3\n1\n2\n3\n":                   "[0 -1 -2 1 0 -3 2 3 0]",
		"+1\n-1 2:3 1:4 # a \"remark\n":                                        "[0 0 4 3]",
		"1 qid:4\n2 qid:4\t0:.5 #docid = 7\n":                                  "[0 0.5]",
	} {
		if m, err := ReadMatrix(t.Context(), file(t, text), Options{}); err != nil || fmt.Sprint(m.RawMatrix().Data) != want {
			t.Errorf("%q: got %v, %v", text, m.RawMatrix().Data, err)
		}
	}
	for text, part := range map[string]string{
		banner + "coordinate complex general\n1 1 1\n1 1 1 1\n":      "must be a matrix",
		banner + "coordinate real general\n2 2 2\n1 1 5\n":           "cut short",
		banner + "coordinate real general\n2 2 1\n1 1 5\n2 2 5\n":    "line 4: the file goes on",
		banner + "coordinate real general\n2 2 1\n0 1 5\n":           "line 3",
		banner + "coordinate real general\n2 2 1\n1 1\n":             "one number",
		banner + "coordinate real general\n2 2 1\n2 1 nan\n":         "row 2, column 1",
		banner + "coordinate real symmetric\n2 2 2\n2 1 5\n1 2 5\n":  "both",
		banner + "coordinate real symmetric\n2 3 0\n":                "cannot be symmetric",
		banner + "coordinate real skew-symmetric\n2 2 1\n1 1 5\n":    "diagonal",
		banner + "coordinate real general\n100000 100000 1\n1 1 5\n": "80 GB",
		banner + "coordinate real general\n9000000000 2 1\n1 1 5\n":  "from 1 to",
		"4 2 3\n1 1 0.5\n3 2 1.5\n4 1 2\n":                           "%%MatrixMarket",
		"1 1:2 1:3\n":                                                "twice",
		"1 1:2\n0 1:2 7\n":                                           `line 2: "7" is not index:value`,
		"1,3 1:2\n":                                                  "one number, its label",
		"1:2 2:3\n":                                                  "one number, its label",
		"1 1:2\nnan 1:3\n":                                           "label in line 2",
	} {
		_, err := ReadMatrix(t.Context(), file(t, text), Options{})
		wantRefusal(t, text, err, part)
	}
}

func TestLargeSparseStaysSparse(t *testing.T) {
	path := file(t, "%%MatrixMarket matrix coordinate real general\n20000 60000 2\n20000 1 5\n7 60000 2\n")
	s, err := ReadStored(t.Context(), path, Options{Intercept: true, DivideBy: 2})
	if err != nil || len(s.X.(*CSR).Value) != 20002 || s.At(19999, 0) != 2.5 || s.At(6, 59999) != 1 || s.At(3, 60000) != 1 {
		t.Fatal(err)
	}
	_, err = s.Dense()
	wantRefusal(t, path, err, "9.6 GB")
	_, err = ReadStored(t.Context(), path, Options{Standardize: true})
	wantRefusal(t, path, err, "--standardize", "9.6 GB")
}

func TestZeroValuesDoNotPanic(t *testing.T) {
	for _, m := range []mat.Matrix{
		&Matrix{}, &Stored{}, &Labelled{}, &Float32{}, &CSR{}, (*Matrix)(nil), (*Stored)(nil), (*Labelled)(nil), (*Float32)(nil), (*CSR)(nil),
	} {
		if rows, cols := m.T().Dims(); rows+cols != 0 || !math.IsNaN(m.At(0, 0)) || result.SourceOf(m).File != "" {
			t.Errorf("%#v is not empty", m)
		}
		if s, ok := m.(*Stored); ok {
			_, err := s.Dense()
			wantRefusal(t, "no data", err)
		}
	}
}
