package memory

import (
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

func TestWhatIsHeldCounts(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(200 << 20))
	held, err := Make[byte](120<<20, "the first")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Make[byte](120<<20, "the second"); err == nil || !strings.Contains(err.Error(), "0.126 GB of memory for the second") {
		t.Errorf("with 120 of 200 MB held, got %v", err)
	}
	runtime.KeepAlive(held)
	if err := Budget(0).Afford(15<<20, "the third"); err != nil {
		t.Errorf("garbage was counted: %v", err)
	}
}

func TestStatedBudget(t *testing.T) {
	for numbers, fits := range map[float64]bool{100: true, 101: false, math.Inf(1): false, math.NaN(): false} {
		if err := Budget(800).Afford(numbers, "values"); (err == nil) != fits {
			t.Errorf("%v values in 800 bytes: got %v", numbers, err)
		}
	}
}

func TestGrowKeepsTheValues(t *testing.T) {
	s, err := Grow([]int{1, 2, 3}, 1, "values")
	if err != nil || !slices.Equal(s, []int{1, 2, 3}) || cap(s) != 6 {
		t.Errorf("got %v with room for %d, %v", s, cap(s), err)
	}
}
