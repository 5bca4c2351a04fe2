package search

import "math"

// Point is a point or a direction in up to three dimensions: the logarithms
// of Theorem 3's multipliers, in which its conditions are convex.
type Point [3]float64

// Cut is a violated convex constraint f ≤ 0, linearised at the point asked about.
type Cut struct {
	// Depth is the value of f there, and Normal is its gradient.
	Depth  float64
	Normal Point
}

// Ellipsoid is a region {Center + Bu : |u| ≤ 1} that holds every point not yet
// ruled out. It is a value: copy it to return to an earlier state.
//
// The ellipsoid method suits the multipliers because their best value is
// usually at a kink, where methods for smooth functions stall.
type Ellipsoid struct {
	Center Point
	axes   [3]Point // The columns of B.
	dims   int
	origin Point
	radius float64
}

// NewEllipsoid returns a ball in the free coordinates. The others stay fixed.
func NewEllipsoid(center Point, free [3]bool, radius float64) Ellipsoid {
	e := Ellipsoid{Center: center, origin: center, radius: radius}
	for i, isFree := range free {
		if isFree {
			e.axes[e.dims][i] = radius
			e.dims++
		}
	}
	return e
}

// maxCuts is several times what shrinks three dimensions to rounding level.
const maxCuts = 3000

// Find moves Center to a point where violation reports no cut, and reports
// whether there is one.
func (e *Ellipsoid) Find(violation func(Point) (Cut, bool)) bool {
	for range maxCuts {
		cut, violated := e.outside()
		if !violated {
			if cut, violated = violation(e.Center); !violated {
				return true
			}
		}
		if !e.shrink(cut) {
			return false
		}
	}
	return false
}

// outside keeps the center from drifting off along a direction that no constraint limits.
func (e *Ellipsoid) outside() (cut Cut, violated bool) {
	for i, x := range e.Center {
		if offset := x - e.origin[i]; math.Abs(offset) > e.radius {
			cut.Depth, cut.Normal[i] = math.Abs(offset)-e.radius, math.Copysign(1, offset)
			return cut, true
		}
	}
	return cut, false
}

// shrink replaces e with the smallest ellipsoid around what the cut leaves of
// it, and reports whether anything is left.
func (e *Ellipsoid) shrink(cut Cut) bool {
	var u, step Point
	for j, axis := range e.axes[:e.dims] {
		u[j] = axis[0]*cut.Normal[0] + axis[1]*cut.Normal[1] + axis[2]*cut.Normal[2]
	}
	width := math.Sqrt(u[0]*u[0] + u[1]*u[1] + u[2]*u[2])
	alpha := max(cut.Depth, 0) / width
	if !(alpha < 1) || !(width > 1e-15) || math.IsInf(width, 0) {
		return false
	}
	for j, axis := range e.axes[:e.dims] {
		u[j] /= width
		for i := range step {
			step[i] += axis[i] * u[j]
		}
	}
	n := float64(e.dims)
	along, across := n*(1-alpha)/(n+1), 1.0
	if e.dims > 1 {
		across = n * math.Sqrt((1-alpha*alpha)/(n*n-1))
	}
	for i, s := range step {
		e.Center[i] -= (1 - along) * s
		for j := range e.dims {
			e.axes[j][i] = across*e.axes[j][i] + (along-across)*s*u[j]
		}
	}
	return true
}
