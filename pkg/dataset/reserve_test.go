package dataset

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// leaveMemory gives the reader so many bytes beside what the process holds.
func leaveMemory(t *testing.T, bytes int64) {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	old := debug.SetMemoryLimit(int64(stats.HeapAlloc) + bytes)
	t.Cleanup(func() { debug.SetMemoryLimit(old) })
}

// zeroRows is a gzip member of 1000 rows of 500 zeros. Members may follow each other.
func zeroRows() string { return zipped(strings.Repeat(strings.Repeat("0,", 499)+"0\n", 1000)) }

func TestPackedFilesPastTheBudget(t *testing.T) {
	text := strings.Repeat(zeroRows(), 400)
	array := zipped(npyFile("|u1", "False", "(200000, 1000)")) + strings.Repeat(zeroRows(), 200)
	leaveMemory(t, 80<<20)
	for _, content := range []string{text, array} {
		_, err := ReadMatrix(t.Context(), file(t, content), Options{})
		wantRefusal(t, "a file of 1.6 GB", err, "needs about 1.", "GB of memory")
		_, err = DecodeMatrix(t.Context(), strings.NewReader(content), Options{})
		wantRefusal(t, "a stream of 1.6 GB", err, "GB of memory")
		if m, err := ReadMatrix(t.Context(), file(t, content), Options{First: 3}); err != nil || m.RawMatrix().Rows != 3 {
			t.Errorf("the first rows: got %v", err)
		}
	}
}

func TestRoomForACopy(t *testing.T) {
	path := file(t, zipped(npyFile("|u1", "False", "(6000, 1000)"))+strings.Repeat(zeroRows(), 6))
	leaveMemory(t, 80<<20)
	_, err := ReadMatrix(t.Context(), path, Options{RoomForCopy: true})
	wantRefusal(t, "an array of 48 MB", err, "0.096 GB", "copy")
	if _, err := ReadMatrix(t.Context(), path, Options{}); err != nil {
		t.Error(err)
	}
}

// The start of this file is packed so much better than the rest that it promises far too many rows.
func TestAnEstimateRefusesNothing(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	path := file(t, strings.Repeat(zeroRows(), 6)+zipped("# "+hex.EncodeToString(noise)+"\n"))
	leaveMemory(t, 80<<20)
	if m, err := ReadMatrix(t.Context(), path, Options{}); err != nil || m.RawMatrix().Rows != 6000 {
		t.Errorf("got %v", err)
	}
}

func TestFloat32IsNotCopied(t *testing.T) {
	const rows, cols = 3000, 1000 // More than one thread's piece.
	values := make([]float32, rows*cols)
	for i := range values {
		values[i] = float32(i)
	}
	content, _ := binary.Append([]byte(npyFile("<f4", "False", fmt.Sprintf("(%d, %d)", rows, cols))), binary.LittleEndian, values)
	path := file(t, string(content))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s, err := ReadStored(t.Context(), path, Options{Intercept: true})
	runtime.ReadMemStats(&after)
	if err != nil || s.At(rows-1, cols-1) != rows*cols-1 || s.At(1, 0) != cols || s.At(1, cols) != 1 {
		t.Fatal(err)
	}
	if used := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(content)); used > 1.1 {
		t.Errorf("reading took %.2f times the file's size", used)
	}
}

// Garbage from each entry would outrun the collector, and end a process near its cap.
func TestEntriesAreReadWithoutGarbage(t *testing.T) {
	x := mat.NewDense(1, 2, []float64{3, 4})
	for _, m := range []mat.Matrix{&Matrix{X: x}, &Labelled{X: x}, &Stored{X: x}} {
		var got float64
		if n := testing.AllocsPerRun(100, func() { got = m.At(0, 1) }); n > 0 || got != 4 {
			t.Errorf("%T gives %v in %v allocations", m, got, n)
		}
	}
}
