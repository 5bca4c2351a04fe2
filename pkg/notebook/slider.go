package notebook

import (
	"math"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// A Slider is a number that the reader of a notebook drags. See [Explore].
type Slider struct {
	Label string
	// Value is the current position. Set at first, it is where the slider starts.
	Value float64
	// Stops are the positions on offer, in any order. The start is always one.
	Stops []float64
}

// intervals divides the range of a slider.
const intervals = 100

// Linear returns a slider that starts at start, with even stops from from to to.
func Linear(label string, start, from, to float64) *Slider {
	s := &Slider{Label: label, Value: start}
	for i := range intervals + 1 {
		t := float64(i) / intervals
		s.Stops = append(s.Stops, round.Nearest((1-t)*from+t*to, 12))
	}
	return s
}

// Log is [Linear] in the logarithm, for positive ends. Its stops have three digits.
func Log(label string, start, from, to float64) *Slider {
	s := &Slider{Label: label, Value: start, Stops: []float64{from, to}}
	if !(from > 0 && to > 0) {
		s.Stops = []float64{math.NaN()} // Explore reports it.
		return s
	}
	for i := 1; i < intervals; i++ {
		t := float64(i) / intervals
		stop := round.Nearest(math.Exp((1-t)*math.Log(from)+t*math.Log(to)), 3)
		s.Stops = append(s.Stops, min(max(stop, min(from, to)), max(from, to)))
	}
	return s
}

// Whole is [Log] for a count, such as a batch size.
func Whole(label string, start, from, to int) *Slider {
	s := Log(label, float64(start), float64(from), float64(to))
	for i, stop := range s.Stops {
		s.Stops[i] = math.Round(stop)
	}
	return s
}

// Choice returns a slider that starts at start, with the given stops.
func Choice(label string, start float64, stops ...float64) *Slider {
	return &Slider{Label: label, Value: start, Stops: stops}
}

// Int is Value, rounded to a whole number.
func (s *Slider) Int() int { return int(math.Round(s.Value)) }

// positions returns the start and the stops, in order and each once.
func (s *Slider) positions() ([]float64, error) {
	if s == nil {
		return nil, fault.Input("a slider is nil; make one with Linear, Log, Whole or Choice")
	}
	stops := append(slices.Clone(s.Stops), s.Value)
	for _, stop := range stops {
		if !valid.Finite(stop) {
			return nil, fault.Input("slider %q is out of range; its start and ends must be finite, and the ends of Log and Whole positive", s.Label)
		}
	}
	slices.Sort(stops)
	return slices.Compact(stops), nil
}
