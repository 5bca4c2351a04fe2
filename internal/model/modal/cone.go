package modal

import "math"

// The scalars that all modes share: the multipliers, and τ.
const (
	lambda1 = iota
	lambda2
	lambda3
	nu
	tau
	scalars
)

// point holds the shared scalars. The inequality is linear in them and P together,
// so the points that allow some P form a convex cone. A linear function of a point
// is a point too, and a cut is one that is negative on the whole cone.
type point [scalars]float64

func (x *point) dot(y *point) float64 {
	return x[0]*y[0] + x[1]*y[1] + x[2]*y[2] + x[3]*y[3] + x[4]*y[4]
}

func (x *point) addScaled(factor float64, y *point) {
	for l := range x {
		x[l] += factor * y[l]
	}
}

// size is the sum of the sizes of the terms of x·y, which sets the scale of its rounding.
func (x *point) size(y *point) (sum float64) {
	for l := range x {
		sum += math.Abs(x[l] * y[l])
	}
	return sum
}

// region is an ellipsoid {center + Σ uⱼ·axes[j] : |u| ≤ 1} that meets every ray
// of the cone. It is a value: copy it to return to an earlier state.
//
// The ellipsoid method suits the multipliers because their best value is usually at
// a kink, where methods for smooth functions stall. Each coordinate keeps its own
// relative precision, however small it becomes beside the others.
type region struct {
	center point
	axes   [scalars - 1]point
	dims   int
	// The latest cuts are kept, because trying one is far cheaper than finding one.
	cuts  [keptCuts]point
	found int
}

const (
	// keptCuts is enough to enclose a point of four dimensions several times over.
	keptCuts = 24
	// maxCuts is several times what shrinks four dimensions to rounding level.
	maxCuts = 5000
)

// newRegion covers every positive combination of the given points, and is centred on their sum.
// It is the ball around the simplex whose corners are n times each of them.
func newRegion(corners []point) region {
	r := region{dims: len(corners) - 1}
	n := float64(len(corners))
	for j := range corners {
		if j > 0 { // These are Helmert's orthonormal contrasts.
			k := float64(j)
			scale := math.Sqrt(n * (n - 1) / (k * (k + 1)))
			r.axes[j-1].addScaled(scale, &r.center)
			r.axes[j-1].addScaled(-k*scale, &corners[j])
		}
		r.center.addScaled(1, &corners[j])
	}
	return r
}

// find moves the center to a point where violation gives no cut, and reports whether there is one.
func (r *region) find(violation func(*point) (cut point, violated bool)) bool {
	for range maxCuts {
		cut := r.knownCut()
		if cut == nil {
			fresh, violated := violation(&r.center)
			if !violated {
				return true
			}
			cut = &r.cuts[r.found%keptCuts]
			*cut = fresh
			r.found++
		}
		if !r.shrink(cut) {
			return false
		}
	}
	return false
}

// knownCut returns a kept cut that the center fails, or nil.
func (r *region) knownCut() *point {
	for j := r.found - 1; j >= max(0, r.found-keptCuts); j-- {
		if cut := &r.cuts[j%keptCuts]; cut.dot(&r.center) > 0 {
			return cut
		}
	}
	return nil
}

// shrink replaces r with the smallest ellipsoid around what the cut leaves of it,
// and reports whether anything is left.
func (r *region) shrink(cut *point) bool {
	var u [scalars - 1]float64
	size, width := cut.size(&r.center), 0.0
	for j := range r.dims {
		u[j] = r.axes[j].dot(cut) / size
		width += u[j] * u[j]
	}
	width = math.Sqrt(width)
	depth := max(cut.dot(&r.center), 0) / size / width
	if !(depth < 1 && width > 0x1p-52) || math.IsInf(width, 0) {
		return false
	}
	var step point
	for j := range r.dims {
		u[j] /= width
		step.addScaled(u[j], &r.axes[j])
	}
	n := float64(r.dims)
	along, across := n*(1-depth)/(n+1), 1.0
	if r.dims > 1 {
		across = n * math.Sqrt((1-depth*depth)/(n*n-1))
	}
	r.center.addScaled(along-1, &step)
	for j := range r.dims {
		axis, turn := &r.axes[j], (along-across)*u[j]
		for l := range axis {
			axis[l] = across*axis[l] + turn*step[l]
		}
	}
	return true
}
