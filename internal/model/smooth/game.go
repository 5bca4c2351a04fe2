package smooth

import (
	"slices"

	"github.com/optcert/optcert/internal/numeric/dd"
)

// game finds the mixture of a matrix's columns whose least entry is largest. The
// entries lie between −1 and 1. It runs the simplex method on
//
//	maximise Σx subject to (2 − matrix)·x ≤ 1 and x ≥ 0,
//
// in 32 digits, because the value that decides a rate can be below 1e-16.
type game struct {
	tableau dd.Vector
	// labels name the variable of each column and then of each row.
	labels []int
	// mixture is the answer, and binding marks the rows that hold it down.
	mixture dd.Vector
	binding []bool
}

// negligible is what counts as zero in a tableau.
const negligible = 1e-27

// solve returns the value of the game, whose matrix is stored by rows.
func (g *game) solve(matrix dd.Vector, cols int) float64 {
	rows := len(matrix) / cols
	g.tableau, g.labels = g.tableau[:0], g.labels[:0]
	for i := range rows {
		for _, x := range matrix[i*cols : (i+1)*cols] {
			g.tableau = append(g.tableau, dd.Of(2).Sub(x))
		}
		g.tableau = append(g.tableau, dd.Of(1))
	}
	for range cols {
		g.tableau = append(g.tableau, dd.Of(-1))
	}
	g.tableau = append(g.tableau, dd.Float{})
	for label := range cols + rows {
		g.labels = append(g.labels, label)
	}
	t := dd.Matrix{Rows: rows + 1, Cols: cols + 1, Data: g.tableau}
	for range 20 * (rows + cols) {
		row, col := choosePivot(t)
		if row < 0 {
			break
		}
		pivot(t, row, col)
		g.labels[col], g.labels[cols+row] = g.labels[cols+row], g.labels[col]
	}
	g.mixture, g.binding = slices.Grow(g.mixture[:0], cols)[:cols], slices.Grow(g.binding[:0], rows)[:rows]
	clear(g.mixture)
	clear(g.binding)
	scale := dd.Of(1).Div(t.At(rows, cols))
	for at, label := range g.labels {
		if at < cols && label >= cols {
			g.binding[label-cols] = true
		} else if at >= cols && label < cols && t.At(at-cols, cols).Hi > 0 {
			g.mixture[label] = t.At(at-cols, cols).Mul(scale)
		}
	}
	return dd.Of(2).Sub(scale).Hi
}

// choosePivot returns a negative row at the optimum.
func choosePivot(t dd.Matrix) (row, col int) {
	last, steepest := t.Cols-1, -negligible
	row, col = -1, -1
	for j, cost := range t.Row(t.Rows - 1)[:last] {
		if cost.Hi < steepest {
			col, steepest = j, cost.Hi
		}
	}
	for i := 0; i < t.Rows-1 && col >= 0; i++ {
		if t.At(i, col).Hi > negligible && (row < 0 || t.At(i, last).Mul(t.At(row, col)).Sub(t.At(row, last).Mul(t.At(i, col))).Hi < 0) {
			row = i
		}
	}
	return row, col
}

func pivot(t dd.Matrix, row, col int) {
	inverse := dd.Of(1).Div(t.At(row, col))
	t.Set(row, col, dd.Of(1))
	t.Row(row).Scale(inverse)
	for i := range t.Rows {
		if i != row {
			factor := t.At(i, col).Neg()
			t.Set(i, col, dd.Float{})
			t.Row(i).AddScaled(factor, t.Row(row))
		}
	}
}
