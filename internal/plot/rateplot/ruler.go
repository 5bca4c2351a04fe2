package rateplot

import (
	"cmp"
	"math"
	"slices"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
)

// ruler places a parameter's values on an axis: linear or logarithmic, whichever
// spreads them better, or at equal steps where neither does, as for momenta 0.9,
// 0.99 and 0.999, or for 0 followed by a logarithmic grid.
type ruler struct {
	chart.Axis
	// values are distinct and increasing, and places are their coordinates.
	values, places []float64
}

func newRuler(a certify.Axis) ruler {
	r := ruler{values: slices.Compact(slices.Sorted(slices.Values(a.Values)))}
	_, r.Label = parameterNames(a.Parameter)
	r.places = r.values
	n := len(r.values)
	narrowest, widest := stepRange(r.values, func(v float64) float64 { return v })
	if first, last := r.values[0], r.values[n-1]; first > 0 && last >= 4*first {
		if narrow, wide := stepRange(r.values, math.Log); wide <= widest || n == 2 {
			r.Log, narrowest = true, narrow
		}
	}
	if narrowest < 0.2 && (n <= 12 && !r.Log || r.values[0] == 0 && widest > 3) {
		r.places = make([]float64, n)
		for i, v := range r.values {
			r.places[i] = float64(i)
			r.Ticks = append(r.Ticks, chart.Tick{At: float64(i), Label: valueText(a.Parameter, v)})
		}
	}
	return r
}

// stepRange returns the narrowest and the widest step between transformed values, relative to the mean step.
func stepRange(values []float64, transform func(float64) float64) (narrowest, widest float64) {
	n := len(values)
	narrowest, widest = 1, 1
	for i := 1; i < n; i++ {
		step := float64(n-1) * (transform(values[i]) - transform(values[i-1])) / (transform(values[n-1]) - transform(values[0]))
		narrowest, widest = min(narrowest, step), max(widest, step)
	}
	return narrowest, widest
}

func (r ruler) place(value float64) float64 {
	i, _ := slices.BinarySearch(r.values, value)
	return r.places[i]
}

// ascending returns the indices of an axis's distinct values, from the smallest value up.
func ascending(a certify.Axis) []int {
	order := make([]int, len(a.Values))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(a.Values[i], a.Values[j]) })
	return slices.CompactFunc(order, func(i, j int) bool { return a.Values[i] == a.Values[j] })
}
