package quadratic

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/modal"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/result"
)

const (
	// maxEigenvalues is the longest spectrum accepted. Counts do not add to it.
	maxEigenvalues = 2_000_000
	// maxScale keeps the fourth power of every eigenvalue within float64.
	maxScale = 1e50
	// MaxWhole keeps counts and their sums exact in float64.
	MaxWhole = 1e15
)

// An eigensolver returns a zero eigenvalue as some roundings of the largest:
// these shares of it, in float64 and in float32.
const zeroInFloat64, zeroInFloat32 = 1e-14, 1e-6

// Settings say how numbers become a loss. The zero value works.
type Settings struct {
	// ZeroBelow, if positive, is the size up to which an eigenvalue counts as zero.
	// Otherwise only what rounding explains does.
	ZeroBelow float64
	// Source names the file and the columns in every answer, and gives the rounding
	// of its numbers. Data from package dataset brings its own.
	Source result.Source
	// Threads limits the threads that decompose data. Zero means all cores.
	Threads int
}

func (s Settings) validate() error {
	if !(s.ZeroBelow >= 0 && valid.Finite(s.ZeroBelow)) {
		return fault.Input("the size of zero eigenvalues is %v; it must be finite and at least 0", s.ZeroBelow)
	}
	return nil
}

// Spectrum is the loss with these eigenvalues, under isotropic noise.
func Spectrum(eigenvalues, counts []float64, samples int, s Settings) (*Loss, error) {
	if err := cmp.Or(s.validate(), checkSpectrum(eigenvalues, counts)); err != nil {
		return nil, err
	}
	type mode struct{ value, count float64 }
	modes := make([]mode, 0, len(eigenvalues))
	for i, value := range eigenvalues {
		if counts == nil {
			modes = append(modes, mode{value, 1})
		} else if counts[i] > 0 {
			modes = append(modes, mode{value, counts[i]})
		}
	}
	slices.SortFunc(modes, func(a, b mode) int { return cmp.Compare(b.value, a.value) })
	if len(modes) == 0 || modes[0].value <= s.ZeroBelow {
		return nil, fault.Input("the spectrum has no positive eigenvalue above %g; at least one is needed", s.ZeroBelow)
	}
	largest, least := modes[0].value, modes[len(modes)-1].value
	zero := cmp.Or(s.ZeroBelow, zeroInFloat64*largest)
	if s.ZeroBelow == 0 && s.Source.Rounding > zeroInFloat64 {
		zero = zeroInFloat32 * largest
	}
	switch {
	case largest < 1/maxScale || largest > maxScale:
		return nil, fault.Input("the largest eigenvalue is %v; it must be between %g and %g", largest, 1/maxScale, maxScale)
	case least < -zero:
		return nil, fault.Input("eigenvalue %v is negative: either this is a saddle, where no optimizer converges, or it is the rounding of a float32 "+
			"computation, and then --zero-below %s counts all eigenvalues up to that size as zero", least, round.Up(-least, 2))
	}
	var values, merged []float64
	zeros := 0
	for _, m := range modes {
		switch last := len(values) - 1; {
		case m.value <= zero:
			zeros += int(m.count)
		case last >= 0 && values[last] == m.value:
			merged[last] += m.count
		default:
			values, merged = append(values, m.value), append(merged, m.count)
		}
	}
	dimension := floats.Sum(merged)
	if samples != 0 && (float64(samples) < dimension || float64(samples) > MaxWhole) {
		return nil, fault.Input("the sample count is %d; it must be between the %.0f positive eigenvalues and %g", samples, dimension, MaxWhole)
	}
	l := &Loss{noise: modal.New(values, merged, zeros, max(float64(samples), dimension)), zeroBelow: zero}
	l.summary = summarise(values, merged, zeros, samples, s.Source)
	l.summary.Words = spectrumWords(values, merged)
	if samples == 0 { // A full batch has no noise.
		return l, nil
	}
	// What float32 or a negative eigenvalue explains is not real. Nor are more modes than samples, which is the only error.
	_ = l.keepUncut(s, max(zeroInFloat32*largest, -2*least), func(s Settings) (*Loss, error) { return Spectrum(eigenvalues, counts, samples, s) })
	return l, nil
}

func summarise(values, counts []float64, zeros, samples int, source result.Source) model.Summary {
	return model.Summary{
		Smallest: values[len(values)-1], Largest: values[0], Eigenvalues: values, Counts: counts,
		Dimension: int(floats.Sum(counts)), ZeroModes: zeros, Samples: samples, Source: result.SourceOf(source),
	}
}

func checkSpectrum(eigenvalues, counts []float64) error {
	if len(eigenvalues) > maxEigenvalues {
		return fault.Input("the spectrum lists %d eigenvalues; at most %d are allowed, so give repeated ones a count", len(eigenvalues), maxEigenvalues)
	}
	if counts != nil && len(counts) != len(eigenvalues) {
		return fault.Input("there are %d counts for %d eigenvalues; give one each, or none", len(counts), len(eigenvalues))
	}
	for i, value := range eigenvalues {
		if !valid.Finite(value) {
			return fault.Input("eigenvalue %d is %v; it must be finite", i+1, value)
		}
	}
	total := 0.0
	for i, count := range counts {
		if total += count; !(count >= 0 && total <= MaxWhole) || count != math.Trunc(count) {
			return fault.Input("count %d is %v; counts must be whole numbers, at least 0, that sum to at most %g", i+1, count, MaxWhole)
		}
	}
	return nil
}

// paperSamples is N in section 4 of the paper.
const paperSamples = 2000

// PaperSpectrum has the eigenvalues 1/i for i = 1…1000.
func PaperSpectrum() *Loss {
	values := make([]float64, 1000)
	for i := range values {
		values[i] = 1 / float64(i+1)
	}
	l, _ := Spectrum(values, nil, paperSamples, Settings{}) // The values are valid.
	return l
}

// PaperModel has ten bins from 1 to 0.001, which count as one mode each.
func PaperModel() *Loss {
	l, _ := Spectrum(LogSpaced(1, 1e-3, 10), nil, paperSamples, Settings{}) // The values are valid.
	l.paper, l.summary.Words = true, paperWords
	return l
}

// LogSpaced returns n values that are evenly spaced in the logarithm, with both ends exact.
func LogSpaced(from, to float64, n int) []float64 {
	values := make([]float64, n)
	for j := range n - 1 {
		values[j] = from * math.Pow(to/from, float64(j)/float64(n-1))
	}
	values[n-1] = to
	return values
}
