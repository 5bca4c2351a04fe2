package risk

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/dynamics/moments"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/model/quadratic"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/internal/model/shuffled"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// modes is a loss and a start in the whitened coordinates of package moments. Runs share it.
type modes struct {
	// System has no noise yet. Its curvatures are divided by the largest, which keeps
	// gradients the size of parameters.
	moments.System
	largest float64
	// data is nil for a spectrum.
	data *data
}

// data is what each engine needs of a data matrix, made when it is first asked for.
type data struct {
	*rows.Model
	noise   func() *rows.Noise
	closure func() (*rows.Closure, moments.System)
	task    func() (minibatch.Task, error)
}

func newModes(loss *quadratic.Loss, start Start, weightDecay float64) (*modes, error) {
	y, err := start.whitened(loss)
	if err != nil {
		return nil, err
	}
	summary := loss.Summary()
	s := moments.System{H: slices.Clone(summary.Eigenvalues), Counts: summary.Counts, Start: y, WeightDecay: weightDecay}
	if loss.Rows == nil {
		return scaledModes(s, summary.Largest), nil
	}
	s.H = loss.Rows.Modes()
	m := scaledModes(s, summary.Largest)
	var labels blas64.General
	var fit *rows.Fit
	if loss.Labels != nil {
		if labels, err = byRow(loss.Labels, loss.Rows.Samples(), loss.Rows.Outputs()); err != nil {
			return nil, err
		}
		fit = loss.Rows.Fit(labels)
		m.setLabels(fit)
	}
	m.data = &data{
		Model: loss.Rows,
		noise: sync.OnceValue(func() *rows.Noise { return loss.Rows.Noise(fit) }),
		closure: sync.OnceValues(func() (*rows.Closure, moments.System) {
			c := loss.Rows.Closure(kernel.New(1), fit)
			return c, m.grouped(c.Group)
		}),
		task: sync.OnceValues(func() (minibatch.Task, error) {
			t, err := rotatedTask(loss.Rows, y, labels, fit)
			if loss.IsGram() { // Even in float64, it gives the faint directions of the rows only to about float32's precision.
				t = t.Halved()
			}
			return t, err
		}),
	}
	return m, nil
}

// scaledModes divides the curvatures of s, in place.
func scaledModes(s moments.System, largest float64) *modes {
	for i := range s.H {
		s.H[i] /= largest
	}
	s.WeightDecay /= largest
	return &modes{System: s, largest: largest}
}

// setLabels measures the start from the point of rest, which weight decay λ shrinks
// to h/(h + λ) of the optimum.
func (m *modes) setLabels(fit *rows.Fit) {
	y := m.Start
	m.Start, m.Labels = nil, &moments.Labels{Floor: fit.Floor}
	for j, optimum := range fit.Optimum.Data {
		i := j % len(y)
		least := optimum * m.WeightDecay / (m.H[i] + m.WeightDecay)
		m.Start, m.Labels.Least = append(m.Start, y[i]-optimum+least), append(m.Labels.Least, least)
	}
}

// atRest is the loss at the point of rest.
func (m *modes) atRest() float64 {
	if m.Labels == nil {
		return 0
	}
	return m.Labels.Floor + kernel.Dot(m.Labels.Least, m.Labels.Least)/2
}

// atStart is the loss at the start.
func (m *modes) atStart() float64 {
	if m.Labels != nil {
		distance := floats.Distance(m.Start, m.Labels.Least, 2)
		return m.Labels.Floor + distance*distance/2
	}
	sum := 0.0
	for i, y := range m.Start {
		sum += m.Counts[i] * y * y / 2
	}
	return sum
}

// grouped merges each group of modes, in all columns of the labels, into one mode. It
// has their length at the start, and their eigenvalue weighted by that.
func (m *modes) grouped(group []int) moments.System {
	n := group[len(group)-1] + 1
	s := moments.System{H: make([]float64, n), Counts: slices.Repeat([]float64{1}, n), Start: make([]float64, n), WeightDecay: m.WeightDecay}
	weights, along := make([]float64, n), make([]float64, n)
	for j, y := range m.Start {
		i := j % len(group)
		weight := y*y + 1e-280 // A group that starts at rest has the plain mean.
		s.H[group[i]] += weight * m.H[i]
		s.Start[group[i]] += y * y
		weights[group[i]] += weight
		if m.Labels != nil {
			along[group[i]] += y * m.Labels.Least[j]
		}
	}
	floats.Div(s.H, weights)
	for i := range n {
		s.Start[i] = math.Sqrt(s.Start[i])
		along[i] /= math.Sqrt(weights[i])
	}
	if m.Labels != nil { // The mean stays on the line to the point of rest, so the rest of Least is constant.
		s.Labels = &moments.Labels{Least: along, Floor: m.atRest() - kernel.Dot(along, along)/2}
	}
	return s
}

// rotatedTask is training in the coordinates of the modes, from the whitened start y.
func rotatedTask(m *rows.Model, y []float64, labels blas64.General, fit *rows.Fit) (minibatch.Task, error) {
	t, err := shuffled.TaskOn(m)
	if err != nil {
		return t, err
	}
	t.Y = labels
	roots, optimum, floor := m.Modes(), make([]float64, len(y)), 0.0
	for i, h := range roots {
		roots[i] = math.Sqrt(h)
		t.Start = append(t.Start, y[i]/roots[i])
	}
	if fit != nil {
		optimum, floor = fit.Optimum.Data, fit.Floor
		roots = slices.Repeat(roots, labels.Cols)
	}
	t.Loss = func(theta []float64) float64 {
		sum := 0.0
		for i, v := range theta {
			sum += (roots[i]*v - optimum[i]) * (roots[i]*v - optimum[i])
		}
		return floor + sum/2
	}
	return t, nil
}

// byRow returns labels with a row for each row of the data. A sample with several rows
// has one label for each.
func byRow(y *mat.Dense, samples, outputs int) (blas64.General, error) {
	n, k := y.Dims()
	if n != samples || outputs > 1 && k != outputs {
		return blas64.General{}, fault.Input("the labels are %d × %d, for %d samples with %d rows of data each; they need a row for each sample, "+
			"and if a sample has several rows, a column for each of those", n, k, samples, outputs)
	}
	if err := memory.Budget(0).Afford(2*float64(n)*float64(k), "the labels and their fit"); err != nil {
		return blas64.General{}, err
	}
	labels := mat.DenseCopyOf(y).RawMatrix()
	if i := slices.IndexFunc(labels.Data, func(v float64) bool { return !(math.Abs(v) <= 1e100) }); i >= 0 {
		return labels, fault.Input("sample %d has the label %v; labels must be finite, and at most 1e100 in size", i/k+1, labels.Data[i])
	}
	return blas64.General{Rows: n * outputs, Cols: k / outputs, Stride: k / outputs, Data: labels.Data}, nil
}
