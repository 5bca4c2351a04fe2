package dataset

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// idxImages is two images of 2×2 bytes.
const idxImages = "\x00\x00\x08\x03\x00\x00\x00\x02\x00\x00\x00\x02\x00\x00\x00\x02\x00\x01\x02\x03\x04\x05\x06\xff"

// NumPy wrote the files in testdata/numpy. All but half.npy hold 0…23 in rows of six.
func TestNumPyFiles(t *testing.T) {
	paths, _ := filepath.Glob("testdata/numpy/*.npy")
	if len(paths) == 0 {
		t.Fatal("there are no files")
	}
	for _, path := range paths {
		want, cols, outputs := make([]float64, 24), 6, 1
		for i := range want {
			want[i] = float64(i)
		}
		if strings.Contains(path, "jacobian") {
			outputs = 2
		}
		if strings.Contains(path, "half") {
			want, cols = []float64{0x1p-24, -0x3p-24, 0x1p-14, -1.5, 65504}, 1
		}
		content, _ := os.ReadFile(path)
		for _, source := range []string{path, file(t, zipped(string(content)))} {
			for _, first := range []int{0, 1} {
				m, err := ReadMatrix(t.Context(), source, Options{First: first})
				if err != nil {
					t.Fatalf("%s: %v", path, err)
				}
				n := []int{len(want), cols * outputs}[first]
				if got := m.X.RawMatrix(); got.Cols != cols || m.Outputs != outputs || !slices.Equal(got.Data, want[:n]) {
					t.Errorf("%s: got %v with %d outputs", path, got, m.Outputs)
				}
			}
		}
	}
}

func npyFile(dtype, fortran, shape string, values ...float64) string {
	header := "{'descr': '" + dtype + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n"
	content := append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), header...)
	content, _ = binary.Append(content, binary.LittleEndian, values)
	return string(content)
}

func TestWideFortranArray(t *testing.T) {
	const samples, outputs, cols = 5, 3, 37
	var stored []float64
	for j := range cols {
		for k := range outputs {
			for i := range samples {
				stored = append(stored, float64((i*outputs+k)*cols+j))
			}
		}
	}
	m, err := ReadMatrix(t.Context(), file(t, npyFile("<f8", "True", "(5, 3, 37)", stored...)), Options{})
	slices.Sort(stored)
	if err != nil || !slices.Equal(m.X.RawMatrix().Data, stored) {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestIDXHasOneImageARow(t *testing.T) {
	m, err := ReadMatrix(t.Context(), file(t, zipped(idxImages)), Options{Drop: []string{"2"}})
	if err != nil || m.Outputs != 1 || m.X.RawMatrix().Cols != 3 || !slices.Equal(m.X.RawMatrix().Data, []float64{0, 2, 3, 4, 6, 255}) {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestBadArrays(t *testing.T) {
	damaged := []byte(zipped(idxImages))
	damaged[len(damaged)-6]++
	for content, part := range map[string]string{
		npyFile("<f8", "False", "(2, 2)", 1, 2, 3):             "cut short",
		npyFile("<f8", "False", "(2,)", 1, 2, 3):               "goes on",
		npyFile("<f8", "False", "(2, 2)", 1, 2, math.NaN(), 4): "row 2, column 1 is NaN",
		npyFile("<f8", "False", "(20000, 20000)"):              "cut short",
		zipped(npyFile("<f8", "False", "(20000, 20000)")):      "cut short",
		npyFile("<f8", "False", "(4294967296, 4294967296)"):    "limit",
		npyFile("<f8", "False", "(0, 3)"):                      "no values",
		npyFile("<f8", "False", "(1, 1, 1, 1)", 1):             "reshape",
		npyFile("<c16", "False", "(1,)", 1, 2):                 "imaginary part 2",
		npyFile("|O", "False", "(1,)", 1):                      "astype",
		"\x93NUMPY\x02\x00\xff\xff\xff\xff":                    "declares",
		"\x93NUMPY\x01\x00\x02\x00{}":                          "malformed",
		idxImages[:len(idxImages)-1]:                           "cut short",
		idxImages[:6]:                                          "cut short",
		string(damaged):                                        "checksum",
	} {
		_, err := ReadMatrix(t.Context(), file(t, content), Options{})
		wantRefusal(t, content, err, part)
	}
}

func TestAnyValidHeader(t *testing.T) {
	for _, header := range []string{
		`{"shape":(1,2),"fortran_order":False,"descr":"<f8"}`,
		"{ 'fortran_order' : True ,\n\t'shape' : ( 1 , 2 , ) , 'descr' : 'float64' }",
		"{u'descr': u'=d', u'fortran_order': False, u'shape': (1L, 2L)} # 'shape': (2,)",
		"{'descr': 'f8', 'fortran_order': False, 'shape': (1, 2)}" + strings.Repeat(" ", 70_000),
	} {
		content := append(binary.LittleEndian.AppendUint32([]byte("\x93NUMPY\x03\x00"), uint32(len(header))), header...)
		content, _ = binary.Append(content, binary.LittleEndian, []float64{1.5, 2})
		if m, err := ReadMatrix(t.Context(), file(t, string(content)), Options{}); err != nil || !slices.Equal(m.X.RawRowView(0), []float64{1.5, 2}) {
			t.Errorf("%.80q: got %+v, %v", header, m, err)
		}
	}
}

func TestComplexSpectra(t *testing.T) {
	saved, _ := os.ReadFile("testdata/cases/complex-spectrum.txt")
	for _, content := range []string{string(saved), "\"x\"\n3+0i\n1-2e-17i\n", "3.0 + 0.0i\n1.0 + 0.0i\n", npyFile("<c16", "False", "(2,)", 3, 0, 1, 1e-16)} {
		if s, err := ReadSpectrum(t.Context(), file(t, content), Options{}); err != nil || !slices.Equal(s.Eigenvalues, []float64{3, 1}) {
			t.Errorf("%q: got %+v, %v", content, s, err)
		}
	}
	for _, content := range []string{"(3+0j)\n(1+1e-9j)\n", npyFile("<c16", "False", "(1,)", 3, math.NaN())} {
		_, err := ReadSpectrum(t.Context(), file(t, content), Options{})
		wantRefusal(t, content, err, "imaginary")
	}
}
