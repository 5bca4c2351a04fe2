package dataset

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/optcert/optcert/internal/fault"
)

func file(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func zipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return b.String()
}

func wantRefusal(t *testing.T, input string, err error, parts ...string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInput) {
		t.Errorf("%.80q: got error %v, want bad input", input, err)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%.80q: %q does not say %q", input, err, part)
		}
	}
}

const cleanText = "1.5,-2.0,0.25\n4.0,0.5,6.0\n"

func spellings() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a\tb\tc\r\n1.5\t-2\t0.25\r\n4\t0.5\t6\r\n")
	return map[string]string{
		"clean":               cleanText,
		"gzip":                zipped(cleanText),
		"no final newline":    strings.TrimSpace(cleanText),
		"BOM and CRLF":        "\ufeff1.5,-2,0.25\r\n4,0.5,6\r\n",
		"CR":                  "1.5,-2,0.25\r4,0.5,6\r",
		"UTF-16":              utf16,
		"Latin-1 names":       "h\xf6he,b,c\n" + cleanText,
		"numpy":               "# a b c\n1.5e+00 -2.0e+00 2.5e-01\n4.0e+00 5.0e-01 6.0e+00\n",
		"matlab":              "% saved\n   1.5000000e+00  -2.0000000e+00   2.5000000e-01\n   4   .5   6\n",
		"fortran":             "1.5D+00 -2D0 2.5d-1\n4 .5 6\n",
		"pandas":              ",a,b,c\n0,1.5,-2.0,0.25\n1,4.0,0.5,6.0\n",
		"pandas, no names":    ",0,1,2\n0,1.5,-2.0,0.25\n1,4.0,0.5,6.0\n",
		"pandas, no index":    "0,1,2\n" + cleanText,
		"pandas, saved twice": "Unnamed: 0,a,b,c\n0,1.5,-2.0,0.25\n1,4.0,0.5,6.0\n",
		"write.csv":           "\"\",\"a\",\"b\",\"c\"\n\"1\",1.5,-2,0.25\n\"2\",4,0.5,6\n",
		"write.csv2":          "\"\";\"a\";\"b\";\"c\"\n\"Mazda RX4\";1,5;-2;0,25\n\"Fiat\";4;0,5;6\n",
		"write.table":         "\"a\" \"b\" \"c\"\n\"1\" 1.5 -2 0.25\n\"2\" 4 0.5 6\n",
		"semicolons":          "sep=;\na;b;c\n1,5;-2;0,25\n;;\n4;0,5;6\n",
		"tabs, commas":        "1,5\t-2\t0,25\n4\t0,5\t6\n",
		"blanks, commas":      "1,5 -2 0,25\n4 0,5 6\n",
		"quoted commas":       "\"1,5\",-2,\"0,25\"\n4,\"0,5\",6\n",
		"all quoted":          "\"a, in m\",\"b\nin s\",\"c\"\n\"1.5\", \"-2\",\"0.25\"\n\"4\",\"0.5\",\"6\"\n",
		"titles":              "2027 results,,\nRows:,2\n\na,b,c\n(m),(s),(kg)\n" + cleanText + "\n  \n",
		"empty columns":       ",1.5,,-2,0.25,\n,4,,0.5,6,\n",
		"comments":            "// x\n1.5, −2 ,\u00a00.25 # first\n# y\n+4,0.5,6\n",
		"markdown":            "|a|b|c|\n|---|---|---|\n|1.5|-2|0.25|\n|4|0.5|6|\n",
	}
}

func TestSpellingsAgree(t *testing.T) {
	want := []float64{1.5, -2, 0.25, 4, 0.5, 6}
	for name, text := range spellings() {
		m, err := DecodeMatrix(t.Context(), iotest.OneByteReader(strings.NewReader(text)), Options{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := m.X.RawMatrix(); got.Cols != 3 || !slices.Equal(got.Data, want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestRefusalsNameThePlace(t *testing.T) {
	long := strings.Repeat("0.5,2\n", 70_000)
	for _, c := range []struct {
		text  string
		parts []string
	}{
		{"", []string{"no data"}},
		{"a,b\n", []string{"line 1", "no finite number"}},
		{"1.5,2\n3,\n4.5,6\n", []string{"line 2", "missing"}},
		{"1.5\n2.5,3\n4.5,6\n", []string{"line 1", "missing"}},
		{"1.5,2\n3,4,5\n4.5,6\n", []string{"line 2 has 3"}},
		{"a,b,c\r\n1,,3\r\n4,5,6\r\n", []string{`line 2, column 2 ("b") is empty`}},
		{"1.5 2 3\n4 6\n7 8 9\n", []string{"line 2", "missing"}},
		{"NaN\n1\n2\n", []string{"line 1", "NaN"}},
		{"NA,NA\n1.5,2\n", []string{"line 1", "NA"}},
		{"1.5x\n1\n2\n", []string{"line 1", "1.5x"}},
		{"about 1.5\n1\n2\n", []string{"line 1", "about 1.5"}},
		{",a,b\nx,1.5,\ny,2,3\nz,4,5\n", []string{"line 2", "missing"}},
		{"1,5\n2\n3,5\n", []string{"line 1", "--decimal comma"}},
		{"abc,2\n1.5,2\n3,4\n", []string{"line 1", "abc"}},
		{"1.5,2\n#N/A,3\n", []string{"line 2", "#N/A"}},
		{"x\n1.5\n\"\"\n2\n", []string{"line 3", "missing"}},
		{"1.5,1e999\n", []string{"line 1", "1e999"}},
		{"1.5,2\n3,4\nTotal,6\n", []string{"line 3", "Total"}},
		{"a,b\n1,5,2,5\n3,5,4,5\n", []string{"line 1 names 2", "line 2 has 4"}},
		{"1,234\t5\n2,500\t6\n", []string{"line 1", "thousands", "--decimal comma"}},
		{"1.234;5\n2.500;6\n", []string{"line 1", "thousands", "--decimal point"}},
		{"0,5;1.234\n2;3\n", []string{"line 1", "one decimal mark"}},
		{"value\n1,5\n2,5\n", []string{"line 2", "--decimal"}},
		{"2,53817\n1,41982\n3,337\n", []string{"line 1", "--decimal"}},
		{"0,1,2\n3,4,5\n7,7,8\n", []string{"line 1", "--header"}},
		{"1,0.5\n2,0.1\n3,0.7\n4,0.2\n", []string{"line 1", "index", "--drop 1"}},
		{"id,x\n17,0.5\n4,0.1\n", []string{"line 2", "index", "--drop 1"}},
		{",x\n0.5,0.5\n0.25,0.1\n", []string{"line 2", "index", "--drop 1"}},
		{"1.5,\"2\n3,4\n5,6\"\n", []string{"line 1", "quotation"}},
		{"1\x002\x00", []string{"zero byte"}},
		{"PK\x03\x04", []string{"zip"}},
		{zipped(long)[:300], []string{"cut short"}},
		{long + "x,1\n" + long + "y,1\n", []string{"line 70001", `"x"`}},
		{strings.Repeat("1", maxLineBytes+1), []string{"line 1", "limit"}},
	} {
		_, err := ReadMatrix(t.Context(), file(t, c.text), Options{})
		wantRefusal(t, c.text, err, c.parts...)
	}
}

func TestOptions(t *testing.T) {
	const named = "id,name,a,b\n7,x,1.5,2\n9,,3,4\n"
	for _, c := range []struct {
		text string
		o    Options
		want []float64
	}{
		{named, Options{Drop: []string{"1", "NAME"}}, []float64{1.5, 2, 3, 4}},
		{named, Options{Columns: []string{"b", "a"}}, []float64{2, 1.5, 4, 3}},
		{named, Options{Columns: []string{"3-"}, First: 1}, []float64{1.5, 2}},
		{"0,1,2\n3,4,5\n", Options{Header: HeaderNo}, []float64{0, 1, 2, 3, 4, 5}},
		{"400,410\n3,4.5\n", Options{Header: HeaderYes}, []float64{3, 4.5}},
		{"value\n1,5\n2,5\n", Options{Decimal: DecimalComma}, []float64{1.5, 2.5}},
		{"value\n1,5\n2,5\n", Options{Decimal: DecimalPoint}, []float64{1, 5, 2, 5}},
		{"1,234\t5\n", Options{Decimal: DecimalComma}, []float64{1.234, 5}},
		{"\"1,234\",5\n", Options{Decimal: DecimalComma}, []float64{1.234, 5}},
	} {
		m, err := ReadMatrix(t.Context(), file(t, c.text), c.o)
		if err != nil || !slices.Equal(m.X.RawMatrix().Data, c.want) {
			t.Errorf("%q with %+v: got %+v, %v; want %v", c.text, c.o, m, err, c.want)
		}
	}
	_, err := ReadMatrix(t.Context(), file(t, named), Options{Drop: []string{"5"}})
	wantRefusal(t, named, err, `no column "5"`, "id, name, a, b")
}

func TestSpectrum(t *testing.T) {
	for text, want := range map[string]string{
		"1\n0.5\n0\n":                       "[1 0.5 0] [1 1 1]",
		"0\n0.5\n1.0\n":                     "[0 0.5 1] [1 1 1]",
		"Hessian spectrum\nvalue\n1\n0.5\n": "[1 0.5] [1 1]",
		"Title\n\"\"\nvalue\n1\n0.5\n":      "[1 0.5] [1 1]",
		"2,5\n1,5e-3\n":                     "[2.5 0.0015] [1 1]",
		"1 0.5 0.25\n":                      "[1 0.5 0.25] [1 1 1]",
		"4,20\n1,3\n0,1\n":                  "[4 1 0] [20 3 1]",
		"1 1\n2 1\n3 2\n4 5\n":              "[1 2 3 4] [1 1 2 5]",
		"count,eigenvalue\n2,4\n3,1\n":      "[4 1] [2 3]",
		"# count,eigenvalue\n2,4\n3,1\n":    "[4 1] [2 3]",
		"# count eigenvalue\n2 4\n3 1\n":    "[4 1] [2 3]",
		"1\n0,5\n0,25\n":                    "[1 0.5 0.25] [1 1 1]",
		"h\n2,5\n1,05\n":                    "[2.5 1.05] [1 1]",
		"1;1\n0,5;2,0\n":                    "[1 0.5] [1 2]",
		",0\n0,1.0\n1,0.5\n":                "[1 0.5] [1 1]",
		"\"x\"\n\"1\" 1\n\"2\" 0.5\n":       "[1 0.5] [1 1]",
	} {
		s, err := ReadSpectrum(t.Context(), file(t, text), Options{})
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := fmt.Sprint(s.Eigenvalues, s.Counts); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	for text, part := range map[string]string{
		",0\n4,2\n1,3\n":               "line 2: column 1 has no name",
		"0,5.0\n1,3.0\n2,2.0\n3,1.0\n": "counts the rows",
		"2,5\n1,25\n0,3\n":             `line 1: "2,5" may be two columns or one`,
		"2,50\n1,25\n":                 "--decimal",
		"0,1.0\n1,0.5\n":               "line 2: the count is 0.5",
		"1.5,2\n0.5,-1\n":              "line 2: the count is -1",
		"1.5,2,3\n4,5,6\n":             "3 columns",
		"2,5\n0,5\n0,25\n":             "--decimal",
		"count\n1\n2\n":                "needs eigenvalues",
		"index,value\n1,10\n2,5\n":     "index",
	} {
		_, err := ReadSpectrum(t.Context(), file(t, text), Options{})
		wantRefusal(t, text, err, part)
	}
}

func TestLabelled(t *testing.T) {
	for _, text := range []string{
		"0.5,1,1\n2,3,0\n4,5,1.0\n",
		"0.5,1,+1\n2,3,-1\n4,5,1\n",
		"0.5,1,2\n2,3,1\n4,5,2\n",
		"0.5,1,yes\n2,3,No\n4,5,YES\n",
		"0.5,1,z\u00e9ro\n2,3,un\n4,5,ze\u0301ro\n",
		"0.5,1,TRUE\n2,3,FALSE\n4,5,TRUE\n",
		"0,5;1;malignant\n2;3;benign\n4;5;malignant\n",
		"a,b,kind\n0.5,1,\"not, well\"\n2,3,healthy\n4,5,\"not, well\"\n",
		"0.5, 1, type 2\n2, 3, type 1\n4, 5, type 2\n",
		"label,a,b\nspam,0.5,1\nham,2,3\nspam,4,5\n",
		"0,1,y\n0.5,1.0,1\n2.0,3.0,0\n4.0,5.0,1\n",
	} {
		l, err := ReadLabelled(t.Context(), file(t, text), Options{})
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if !slices.Equal(l.X.RawMatrix().Data, []float64{0.5, 1, 2, 3, 4, 5}) || !slices.Equal(l.Y, []float64{1, 0, 1}) {
			t.Errorf("%q: got %v and %v", text, l.X.RawMatrix().Data, l.Y)
		}
	}
	for text, part := range map[string]string{
		"0.5,a\n1,b\n2,c\n":         `line 3: label "c" is a third`,
		"0.5,a\n1,NA\n2,a\n":        "line 2, column 2",
		"NA,NA,a\n0.5,1,a\n1,2,b\n": "line 1",
		"0.5,a\n1,a\n":              "two classes",
		"1\n0\n":                    "at least one feature",
	} {
		_, err := ReadLabelled(t.Context(), file(t, text), Options{})
		wantRefusal(t, text, err, part)
	}
}

// TestRoundTrip writes random matrices in random dialects. Each must come back exactly.
func TestRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	for range 400 {
		rows, cols := 2+r.IntN(1<<r.IntN(11)), 2+r.IntN(12)
		sep, end, quoted := pick(",", ", ", ";", "\t", " ", "   ", "|"), pick("\n", "\r\n", "\r", "\n\n"), pick("", "", `"`)
		mark := pick(".", ",")
		if sep[0] == ',' && quoted == "" {
			mark = "."
		}
		var text strings.Builder
		text.WriteString(pick("", "\ufeff") + pick("", "# a comment"+end, "A title"+end))
		text.WriteString(pick("", strings.Repeat("name"+sep, cols-1)+"last"+end))
		want := make([]float64, rows*cols)
		for i := range want {
			if want[i] = r.NormFloat64(); r.IntN(3) == 0 {
				want[i] = float64(3 + r.IntN(20000))
			}
			text.WriteString(quoted + strings.Replace(strconv.FormatFloat(want[i], 'g', -1, 64), ".", mark, 1) + quoted)
			if (i+1)%cols == 0 {
				text.WriteString(end)
			} else {
				text.WriteString(sep)
			}
		}
		m, err := DecodeMatrix(t.Context(), strings.NewReader(text.String()), Options{})
		if err != nil || m.X.RawMatrix().Cols != cols || !slices.Equal(m.X.RawMatrix().Data, want) {
			t.Fatalf("%.300q was misread; error: %v", text.String(), err)
		}
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ReadMatrix(ctx, file(t, cleanText), Options{}); !errors.Is(err, context.Canceled) || errors.Is(err, fault.ErrInput) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func BenchmarkReadText(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, cell := range map[string]func() any{
		"pixels": func() any { return max(0, r.IntN(1280)-1024) },
		"floats": func() any { return r.NormFloat64() },
	} {
		var text strings.Builder
		for range 2000 {
			for range 783 {
				fmt.Fprint(&text, cell(), ",")
			}
			fmt.Fprintln(&text, cell())
		}
		path := file(b, text.String())
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				if _, err := ReadMatrix(b.Context(), path, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// No sample may be lost for its name, and no sum may become one.
func TestRowsThatOnlyLookLikeSomethingElse(t *testing.T) {
	dropName := Options{Drop: []string{"name"}}
	for text, part := range map[string]string{
		"name,a,b\nAl,1.5,2\n#1 Pizza,30.5,4\nBo,2.5,1\n":                      "line 3",
		"name,a,b\n%fat,30.5,4\nAl,1.5,2\nBo,2.5,1\n":                          "line 2",
		"name;a;b\nAl;1,5;2\nBo;2,5;1\n#ff0000;3;4\n":                          "line 4",
		"name,a,b\nAl,1.5,2\nBo,2.5,1\nCy,0.3333,3\nSumme,4.333,6\n":           "line 5 holds the sums",
		"name,a,b\nAl,1.5,2\nBo,2.5,NA\nCy,0.5,3\nDi,1,1\n\n,5.5,6\n# Done.\n": "line 7 holds the sums",
	} {
		o := dropName
		o.SkipMissing = true
		_, err := ReadMatrix(t.Context(), file(t, text), o)
		wantRefusal(t, text, err, part)
	}
	for text, want := range map[string]string{
		"name,a,b\nAl,1.5,2\n\"#1 Pizza\",30.5,4\n# Source: a survey\n": "[1.5 2 30.5 4] 0",
		"a,name,b\n1.5,Al,2\n30.5,Flat # 4,4 # checked, twice\n":        "[1.5 2 30.5 4] 0",
		"a,name,b\n1.5,Al,2\n#7,Bo,1\n30.5,Cy,4\n":                      "[1.5 2 30.5 4] 1",
		"a,name,b\n1,Al,0\n0,Bo,1\n1,Cy,1\n":                            "[1 0 0 1 1 1] 0",
	} {
		m, err := ReadMatrix(t.Context(), file(t, text), dropName)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := fmt.Sprint(m.RawMatrix().Data, len(m.Notes)); got != want {
			t.Errorf("%q: got values and notes %s, want %s", text, got, want)
		}
	}
}
