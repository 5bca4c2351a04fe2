package simulate

import (
	"math"
	"slices"

	"github.com/optcert/optcert/pkg/result"

	"gonum.org/v1/gonum/mat"
)

// Ensemble describes many paths at each recorded time. A path is lost when it
// leaves the domain or overflows. Means are over the paths that remain, and NaN
// if none does. Quantiles count a lost path as h = +Inf.
type Ensemble struct {
	// System and Seed say what was simulated.
	System Subject
	Seed   uint64
	// Times starts at 0 and ends at the horizon.
	Times []float64
	// H is the mean of h at each time.
	H []Estimate
	// V2 is the mean of |v|² at each time, and nil unless underdamped.
	V2 []Estimate
	// Quantiles[i][k] is the quantile of h at Probabilities[i] and Times[k].
	Quantiles     [][]float64
	Probabilities []float64
	// Lost is the number of paths lost by each time, out of Paths.
	Lost  []int
	Paths int
	// Final has a row for each path's last state: z, then v if underdamped.
	// FinalH has its h. Those of a lost path are NaN.
	Final  *mat.Dense
	FinalH []float64
	// Entry is nil unless Settings.Level was set.
	Entry *Entry
	// Kept holds the first Settings.Keep paths.
	Kept []Trajectory
	// Integrator and Step are the scheme and the longest step that were used.
	Integrator Integrator
	Step       float64
	// SlowedTo, if positive, is the rate to which faster modes were slowed. That
	// keeps their equilibrium, which they reach between any two recorded times.
	SlowedTo float64
	// Bias estimates the error that the step and any slowing leave in the last mean
	// of h, from trial paths that were run at two steps. It is nil if the step was given.
	Bias *Estimate
}

// Subject describes a simulated system.
type Subject struct {
	Dynamics string
	// Covariance is s, or NaN if the noise has another form. Minimum is J*.
	Covariance, Minimum float64
	// Source names the columns and the label of the objective's data, if it has any.
	Source result.Source
}

// Estimate is a sample mean with its standard error, which is NaN for one sample.
type Estimate struct{ Mean, StdErr float64 }

// Entry describes how the paths visit the set D where h ≤ Level.
type Entry struct {
	Level float64
	// Times holds each path's first time in D, or +Inf if it never entered.
	Times []float64
	// Entered is the number of paths that did.
	Entered int
	// Time is the mean entry time, with the horizon for paths that never
	// entered. It is a lower bound unless all did.
	Time Estimate
	// Outside is the fraction of paths outside D at each recorded time.
	Outside []float64
	// TimeOutside is the mean fraction of the whole run spent outside D.
	TimeOutside Estimate
}

// Trajectory is one path. After it is lost its values are NaN.
type Trajectory struct {
	Times []float64
	// States has a row for each time: z, then v if underdamped.
	States *mat.Dense
	H      []float64
}

// Last returns the mean of h at the horizon, and the number of paths lost by then.
func (e *Ensemble) Last() (h Estimate, lost int) {
	if e == nil || len(e.H) == 0 {
		return Estimate{math.NaN(), math.NaN()}, 0
	}
	k := len(e.H) - 1
	return e.H[k], e.Lost[k]
}

// Quantile returns the quantile of h at each time, or nil if that probability
// was not recorded.
func (e *Ensemble) Quantile(p float64) []float64 {
	if e == nil {
		return nil
	}
	if i := slices.Index(e.Probabilities, p); i >= 0 {
		return e.Quantiles[i]
	}
	return nil
}

// estimate returns the mean of the values other than NaN, and their number.
func estimate(x []float64) (e Estimate, count int) {
	// Sums are scaled, so that squares neither overflow nor vanish, and shifted,
	// so that equal values have no error.
	scale, shift := 0x1p-1000, 0.0
	for _, v := range x {
		if !math.IsNaN(v) {
			count++
			if math.Abs(v) > scale {
				scale, shift = math.Abs(v), v
			}
		}
	}
	n, unit, sum, squares := float64(count), 1/scale, 0.0, 0.0
	for _, v := range x {
		if !math.IsNaN(v) {
			sum += (v - shift) * unit
		}
	}
	mean := shift + sum/n*scale
	for _, v := range x {
		if d := (v - mean) * unit; !math.IsNaN(d) {
			squares += d * d
		}
	}
	return Estimate{mean, scale * math.Sqrt(squares/(n*(n-1)))}, count
}

// quantile interpolates between order statistics. It reorders x, which has no NaN.
func quantile(x []float64, p float64) float64 {
	rank, share := math.Modf(p * float64(len(x)-1))
	k := int(rank)
	selectRank(x, k)
	if share == 0 {
		return x[k]
	}
	above := math.Inf(1)
	for _, v := range x[k+1:] {
		if v < above {
			above = v
		}
	}
	if above == x[k] {
		return above
	}
	return (1-share)*x[k] + share*above
}

// selectRank puts the value of rank k in place, with none larger before it and
// none smaller after it. It is Hoare's selection, as sorting would cost more
// than a short run's steps.
func selectRank(x []float64, k int) {
	for lo, hi := 0, len(x)-1; lo < hi; {
		pivot, i, j := x[k], lo, hi
		for i <= j {
			for x[i] < pivot {
				i++
			}
			for x[j] > pivot {
				j--
			}
			if i <= j {
				x[i], x[j] = x[j], x[i]
				i, j = i+1, j-1
			}
		}
		if j < k {
			lo = i
		}
		if k < i {
			hi = j
		}
	}
}
