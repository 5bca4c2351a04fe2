package sdp

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/optcert/optcert/internal/fault"
)

const cleanFile = "2\n2\n2 -1\n1 0.5\n0 1 1 2 -1\n0 2 1 1 2\n1 1 1 1 1\n1 1 2 2 1\n2 2 1 1 0.1\n"

func cleanProblem() *Problem {
	return &Problem{C: []float64{1, 0.5}, Blocks: []Block{
		{Size: 2, Constant: []Entry{{0, 1, -1}}, Terms: []Term{{0, []Entry{{0, 0, 1}, {1, 1, 1}}}}},
		{Size: 1, Diagonal: true, Constant: []Entry{{0, 0, 2}}, Terms: []Term{{1, []Entry{{0, 0, 0.1}}}}},
	}}
}

func TestReadAcceptsFilesAsTheyOccur(t *testing.T) {
	entries := cleanFile[strings.Index(cleanFile, "0 1 1 2"):]
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanFile)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":            cleanFile,
		"Windows":          "\ufeff" + strings.ReplaceAll(cleanFile, "\n", "\r\n"),
		"carriage returns": strings.ReplaceAll(cleanFile, "\n", "\r"),
		"UTF-16":           utf16,
		"tabs, blank rows": strings.NewReplacer(" ", "\t", "\n", " \n\n").Replace(cleanFile),
		"comments, braces": "\"title\n* more\n 2 = mDIM\n2=nBLOCK\n(2, -1) = bLOCKsTRUCT\n{+1.0,+.5}\n" + entries + "* end",
		"words":            "2 variables\n2 blocks\n2 -1 sizes\n1 0.5 costs\n" + entries,
		"wrapped lists":    "2\n2\n2\n-1\n{1,\n0.5\n}\n" + entries,
		"any order":        "2\n2\n2 -1\n1 5D-1\n2,2,1,1,.1\n1 1 2 2 1 * remark\n0 1 2 1 -1\n2 1 1 1 0\n1.0e+00 1 1 1 1\n0 2 1 1 2",
	} {
		p, err := Read(strings.NewReader(text))
		if diff := cmp.Diff(cleanProblem(), p); err != nil || diff != "" {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestReadNamesTheLineAtFault(t *testing.T) {
	for text, want := range map[string]string{
		"":                            "line 1: the file ends before the number of variables",
		"title;1":                     `line 1: the number of variables is "title"`,
		"1 1 2;1":                     "line 1: found a second number",
		"1;0":                         `line 2: the number of blocks is "0"`,
		"1;1;0":                       `line 3: the block size is "0"`,
		"1;1;99999999999":             "line 3: the block size",
		"1;1;2 2;1":                   "line 3: found more than the 1 block sizes",
		"100000000;1;2;1":             "line 4: the file ends after 1 of the 100000000 costs",
		"2;1;2;1;1 1 1 1 1":           "line 4: found 1 costs before line 5",
		"6;1;2;1;1 1 1 1 1;2 1 1 1 1": "line 4: found 1 costs before line 5",
		"1;1;2;NaN":                   `line 4: the cost is "NaN"`,
		"1;1;2;1":                     "line 4: the file ends before its first entry",
		"1;1;2;{1};{ {3, 1}, {1, 3} };{ {1, 0}, {0, 1} }": "dense format",
		"1;1;-5;{1};{1, 2, 3, 4, 5};{1, 1, 1, 1, 1}":      "dense format",
		"1;1;2;1;3 1;1 3;1 0;0 1":                         "dense format",
		"1;1;2;1;1 1 1 1":                                 "line 5: found 4 fields",
		"1;1;2;1;1 1 1 1 0,5":                             "line 5: found 6 fields",
		"1;1;2;1;;2 1 1 1 1":                              `line 6: the matrix is "2"; it must be a whole number from 0 to 1`,
		"1;1;2;1;1 2 1 1 1":                               `line 5: the block is "2"`,
		"1;1;2;1;1 1 0 1 1":                               `line 5: the row is "0"`,
		"1;1;2;1;1 1 1 1.5 1":                             `line 5: the column is "1.5"`,
		"1;1;2;1;1 1 1 1 1e999":                           `line 5: the value is "1e999"`,
		"1;1;-2;1;1 1 1 2 1":                              "line 5: entry (1, 2) is off the diagonal",
		"1;1;2;1;1 1 1 2 1;1 1 2 1 1":                     "line 6: entry (1, 2) of matrix 1, block 1, repeats line 5",
		"1;1;2;1;1 1 1 2 1;*INTEGER;*1":                   "line 6 declares integer variables",
		"\x1f\x8b\x08\x00\x00\x00\x00\x00?":               "broken gzip data",
	} {
		_, err := Read(strings.NewReader(strings.ReplaceAll(text, ";", "\n")))
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWriteMergesAndOrdersEntries(t *testing.T) {
	p := cleanProblem()
	p.Blocks[0].Constant = []Entry{{1, 0, -0.25}, {0, 1, -0.75}}
	p.Blocks[0].Terms = []Term{{0, []Entry{{1, 1, 1}}}, {0, []Entry{{0, 0, 1}, {0, 1, 0}}}}
	var out strings.Builder
	if err := Write(&out, p); err != nil || out.String() != cleanFile {
		t.Errorf("got %v\n%s", err, &out)
	}
}

func TestGzipRoundTripAndTruncation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.dat-s.gz")
	if err := WriteFile(path, cleanProblem()); err != nil {
		t.Fatal(err)
	}
	if err := WriteFile(path, &Problem{}); err == nil {
		t.Error("a problem without blocks was written")
	}
	if p, err := ReadFile(path); err != nil || !cmp.Equal(p, cleanProblem()) {
		t.Errorf("got %v, %v", p, err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Read(bytes.NewReader(data[:len(data)-4])); !errors.Is(err, fault.ErrInput) {
		t.Errorf("a truncated file gave %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(cleanFile)
	f.Add("\"c\n1 =m\n1\n{3}\n{1d0}\n1,1,3,1,-2e-3\n")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Read(strings.NewReader(text))
		if err != nil {
			if !errors.Is(err, fault.ErrInput) {
				t.Error(err)
			}
			return
		}
		var out bytes.Buffer
		if err := Write(&out, p); err != nil {
			t.Fatal(err)
		}
		if again, err := Read(&out); err != nil || !cmp.Equal(p, again) {
			t.Errorf("%v: %s", err, cmp.Diff(p, again))
		}
	})
}

func TestFileBeyondMemoryIsRefused(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(90 << 20))
	const many = 1_400_000
	for what, text := range map[string]string{
		"the blocks":  fmt.Sprintf("1\n%d\n", many) + strings.Repeat("1\n", many),
		"the entries": "1\n1\n1\n1\n" + strings.Repeat("1 1 1 1 1\n", many),
	} {
		if _, err := Read(strings.NewReader(text)); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "GB of memory for "+what) {
			t.Errorf("%s: got %v", what, err)
		}
	}
}
