package chart

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot/vg"

	"github.com/optcert/optcert/internal/numeric/valid"
)

// scale maps an axis's values to the unit interval. Its range is held in
// position units: the value itself, or its log10 on a log axis.
type scale struct {
	Axis
	lo, hi float64
	// tight is set by a heatmap, whose cells should fill the panel.
	tight bool
}

// maxPosition keeps differences of positions finite.
const maxPosition = 1e300

func newScale(a Axis) *scale { return &scale{Axis: a, lo: math.Inf(1), hi: math.Inf(-1)} }

// position is not finite for a value that has no place on the axis.
func (s *scale) position(v float64) float64 {
	switch {
	case s.Log:
		return math.Log10(max(v, 0))
	case valid.Finite(v):
		return clamp(v, -maxPosition, maxPosition)
	}
	return v
}

func (s *scale) holds(v float64) bool { return valid.Finite(v) && (v > 0 || !s.Log) }

func (s *scale) include(values ...float64) {
	lo, hi := math.Inf(1), math.Inf(-1)
	for _, v := range values {
		if s.holds(v) {
			lo, hi = min(lo, v), max(hi, v)
		}
	}
	if lo <= hi {
		s.lo, s.hi = min(s.lo, s.position(lo)), max(s.hi, s.position(hi))
	}
}

// fixedEnds reports which of Min and Max the caller set.
func (s *scale) fixedEnds() (lo, hi bool) {
	return s.holds(s.Min) && (s.Min != 0 || s.Max > 0), s.holds(s.Max) && (s.Max != 0 || s.Min < 0)
}

// settle turns the extent of the data into a range of positive length.
func (s *scale) settle() {
	if s.lo > s.hi {
		s.lo, s.hi = 0, 1
	}
	fixedLo, fixedHi := s.fixedEnds()
	if fixedLo {
		s.lo = s.position(s.Min)
		s.hi = max(s.hi, s.lo)
	}
	if fixedHi {
		s.hi = s.position(s.Max)
		s.lo = min(s.lo, s.hi)
	}
	margin := 0.04 * (s.hi - s.lo)
	if s.tight {
		margin = 0
	}
	size := max(math.Abs(s.lo), math.Abs(s.hi))
	if s.Log {
		size = max(size, 1)
	}
	if s.hi-s.lo <= max(1e-11*size, 1/maxPosition) {
		if margin = size / 10; s.Log || size < 1/maxPosition {
			margin = 1
		}
		fixedHi = fixedHi && !fixedLo
	}
	if !fixedLo {
		s.lo -= margin
	}
	if !fixedHi {
		s.hi += margin
	}
	s.widen(1)
}

// widen stretches the range about its middle, but not far past what a float64 holds.
func (s *scale) widen(factor float64) {
	extra := clamp((s.hi-s.lo)*(factor-1)/2, 0, maxPosition)
	if s.lo, s.hi = s.lo-extra, s.hi+extra; s.Log {
		s.lo, s.hi = max(s.lo, -330), min(s.hi, 330)
	}
}

// fraction places a position. Far ones are drawn in, so that clipping stays accurate.
func (s *scale) fraction(position float64) float64 {
	return clamp((position-s.lo)/(s.hi-s.lo), -1e7, 1e7)
}

func (s *scale) unit(v float64) float64 { return s.fraction(s.position(v)) }

func (s *scale) shows(v float64) bool { return s.holds(v) && math.Abs(s.unit(v)-0.5) <= 0.5+1e-9 }

// ticks returns the densest round ticks whose labels fit the length, given the room that each label takes.
func (s *scale) ticks(length vg.Length, room func(label string) vg.Length) []Tick {
	visible := func(ticks []Tick) []Tick {
		return slices.DeleteFunc(ticks, func(t Tick) bool { return !s.shows(t.At) })
	}
	fits := func(ticks []Tick, share vg.Length) bool {
		end := vg.Length(math.Inf(-1))
		for _, t := range ticks {
			if t.Label == "" {
				continue
			}
			at, half := vg.Length(s.unit(t.At))*length, share*room(t.Label)/2
			if at-half < end {
				return false
			}
			end = at + half
		}
		return true
	}
	if s.Ticks != nil {
		ticks := visible(slices.Clone(s.Ticks))
		slices.SortStableFunc(ticks, func(a, b Tick) int { return cmp.Compare(a.At, b.At) })
		for stride := 1; ; stride++ {
			if kept := everyLabel(ticks, stride); fits(kept, 0.75) {
				return kept
			}
		}
	}
	lo, hi := s.lo, s.hi
	if s.Log {
		if math.Floor(hi)-math.Ceil(lo) >= 1 {
			for stride := 1; ; stride++ {
				if ticks := visible(decadeTicks(lo, hi, stride, float64(length)/(hi-lo))); fits(ticks, 1) {
					return ticks
				}
			}
		}
		for _, labelled := range [][]int{{1, 2, 5}, {1, 3}} {
			if ticks := visible(digitTicks(lo, hi, labelled)); hi-lo > 0.7 && fits(ticks, 1) {
				return ticks
			}
		}
		lo, hi = math.Pow(10, lo), min(math.Pow(10, hi), math.MaxFloat64)
	}
	if hi-lo < 1/maxPosition {
		return nil
	}
	for e := int(math.Floor(math.Log10(hi-lo))) - 1; e <= 308; e++ {
		for _, m := range []float64{1, 2, 5} {
			if step := m * math.Pow10(e); hi-lo <= 9*step {
				if ticks := visible(evenTicks(lo, hi, step, e)); fits(ticks, 1) {
					return ticks
				}
			}
		}
	}
	return nil
}

// everyLabel keeps every stride-th label, and makes minor ticks of the rest.
func everyLabel(ticks []Tick, stride int) []Tick {
	ticks = slices.Clone(ticks)
	seen := 0
	for i, t := range ticks {
		if t.Label != "" {
			if seen%stride != 0 {
				ticks[i].Label = ""
			}
			seen++
		}
	}
	return ticks
}

// decadeTicks labels every stride-th power of ten. A decade is the given number of points long.
func decadeTicks(lo, hi float64, stride int, decade float64) []Tick {
	var ticks []Tick
	plain := lo > -1 && hi < 4 // Counts such as batch sizes read best in full.
	for e := int(math.Floor(lo)); float64(e) <= hi+1e-9; e++ {
		t := Tick{At: math.Pow10(e)}
		if e%stride == 0 {
			if t.Label = power(e); plain {
				t.Label = Number(t.At)
			}
		}
		if t.Label != "" || decade > 2 {
			ticks = append(ticks, t)
		}
		for m := 2.0; m < 10 && decade > 18; m++ {
			ticks = append(ticks, Tick{At: m * t.At})
		}
	}
	return ticks
}

// digitTicks marks 1 to 9 in each decade, and labels some of them, all in one notation.
func digitTicks(lo, hi float64, labelled []int) []Tick {
	var ticks []Tick
	for e := int(math.Floor(lo)); float64(e) <= hi+1e-9; e++ {
		for m := 1; m < 10; m++ {
			t := Tick{At: float64(m) * math.Pow10(e)}
			switch {
			case !slices.Contains(labelled, m):
			case lo > -3.3 && hi < 5:
				t.Label = Number(t.At)
			case m == 1:
				t.Label = power(e)
			default:
				t.Label = strconv.Itoa(m) + "×" + power(e)
			}
			ticks = append(ticks, t)
		}
	}
	return ticks
}

// evenTicks labels the multiples of step, whose leading digit is worth 10ᵉ.
func evenTicks(lo, hi, step float64, e int) []Tick {
	var ticks []Tick
	size := max(math.Abs(lo), math.Abs(hi))
	for k := math.Ceil(lo/step - 1e-9); k <= hi/step+1e-9; k++ {
		t := Tick{At: k * step}
		switch {
		case k == 0:
			t.Label = "0"
		case size < 1e-3 || size >= 1e6:
			t.Label = Digits(t.At, 14)
		default:
			t.Label = minus(strconv.FormatFloat(t.At, 'f', max(-e, 0), 64))
		}
		ticks = append(ticks, t)
	}
	return ticks
}
