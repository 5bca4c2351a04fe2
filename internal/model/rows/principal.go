package rows

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Principal returns the data in the eigenbasis of its Hessian, √N·U·√h, with a
// column for each of [Model.Eigenvalues]. Linear optimizers run on it as on the data.
func (m *Model) Principal() *mat.Dense {
	order := make([]int, len(m.h))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(m.h[b].Hi, m.h[a].Hi) })
	x := mat.NewDense(m.u.Rows, len(order), nil)
	for j, mode := range order {
		length := math.Sqrt(float64(m.samples) * m.h[mode].Hi)
		for i := range m.u.Rows {
			x.Set(i, j, length*m.u.Data[i*m.u.Stride+mode])
		}
	}
	return x
}
