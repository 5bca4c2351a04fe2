package minibatch

import "slices"

// Halved returns the task in single precision, in which runs on data larger than the
// cache take half the time. Small data, and data or labels out of that range, stay as they are.
func (t Task) Halved() Task {
	const large, most = 1 << 21, 1e6 // Entries, and a size that leaves float32 room for the squares of gradients.
	if len(t.X.Double) < large || !within(t.X.Double, most) || len(t.Y.Data) > 0 && !within(t.Y.Data, most) {
		return t
	}
	t.X.Single, t.X.Double, t.Loss = convert(make([]float32, len(t.X.Double)), t.X.Double), nil, nil
	return t
}

// within reports whether the largest magnitude is between 1/most and most.
func within(values []float64, most float64) bool {
	top := max(slices.Max(values), -slices.Min(values))
	return top >= 1/most && top <= most
}
