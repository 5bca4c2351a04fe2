package lmi

import "github.com/optcert/optcert/pkg/sdp"

// Block joins rows of expressions into one matrix. A zero Expr, written {} in a
// literal, is a zero block; each block row and column needs one that is not.
func Block(blocks [][]Expr) Expr {
	if len(blocks) == 0 || len(blocks[0]) == 0 {
		return failed("a block matrix is empty; it needs at least one block")
	}
	heights, widths := make([]int, len(blocks)), make([]int, len(blocks[0]))
	for i, row := range blocks {
		if len(row) != len(widths) {
			return failed("block row %d has %d blocks; it must have %d, like the first", i, len(row), len(widths))
		}
		for j, e := range row {
			switch {
			case e.err != nil:
				return e
			case e.rows == 0:
				continue
			case heights[i] != 0 && heights[i] != e.rows:
				return failed("block (%d, %d) has %d rows; it must have %d, like those beside it", i, j, e.rows, heights[i])
			case widths[j] != 0 && widths[j] != e.cols:
				return failed("block (%d, %d) has %d columns; it must have %d, like those above it", i, j, e.cols, widths[j])
			}
			heights[i], widths[j] = e.rows, e.cols
		}
	}
	top, okRows := offsets(heights)
	left, okCols := offsets(widths)
	if !okRows || !okCols {
		return failed("a whole block row or column is unset, so its size is unknown; put Zeros in it")
	}
	var terms []Expr
	for i, row := range blocks {
		for j, e := range row {
			if e.rows > 0 {
				terms = append(terms, e.placed(top[i], left[j], top[len(heights)], left[len(widths)]))
			}
		}
	}
	return Sum(terms...)
}

// BlockDiag returns the block-diagonal matrix of its arguments.
func BlockDiag(blocks ...Expr) Expr {
	rows, cols := 0, 0
	for _, e := range blocks {
		rows, cols = rows+e.rows, cols+e.cols
	}
	terms, top, left := make([]Expr, len(blocks)), 0, 0
	for i, e := range blocks {
		terms[i] = e.placed(top, left, rows, cols)
		top, left = top+e.rows, left+e.cols
	}
	return Sum(terms...).shaped()
}

// offsets returns the partial sums of sizes, from 0, and whether no size is 0.
func offsets(sizes []int) ([]int, bool) {
	sums := make([]int, len(sizes)+1)
	for i, n := range sizes {
		if n == 0 {
			return nil, false
		}
		sums[i+1] = sums[i] + n
	}
	return sums, true
}

// placed returns a rows×cols matrix that is zero but for e, whose corner is at (top, left).
func (e Expr) placed(top, left, rows, cols int) Expr {
	return e.mapped(rows, cols, func(p part) part {
		moved := make(sparse, len(p.entries))
		for i, x := range p.entries {
			moved[i] = sdp.Entry{Row: top + x.Row, Col: left + x.Col, Value: x.Value}
		}
		return part{p.variable, moved, p.magnitude}
	})
}
