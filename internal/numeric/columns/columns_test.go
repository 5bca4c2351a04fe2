package columns

import (
	"math"
	"testing"
)

func TestStandardizeIgnoresScaleAndOffset(t *testing.T) {
	// The column 1, 2, 6 has mean 3 and variance 14/3.
	deviation := math.Sqrt(14.0 / 3)
	want := []float64{-2 / deviation, 7, -1 / deviation, 7, 3 / deviation, 7}
	for _, c := range []struct{ scale, offset float64 }{{1, 0}, {1e300, 0}, {1e-300, 0}, {0x1p-1070, 0}, {1, 4e15}} {
		got := []float64{c.offset + c.scale, 7, c.offset + 2*c.scale, 7, c.offset + 6*c.scale, 7}
		Standardize(got, 2)
		for i := range got {
			if !(math.Abs(got[i]-want[i]) < 1e-15) {
				t.Fatalf("%+v: got %v, want %v", c, got, want)
			}
		}
	}
}
