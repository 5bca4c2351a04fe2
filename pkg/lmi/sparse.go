package lmi

import (
	"cmp"
	"math"
	"slices"

	"github.com/optcert/optcert/pkg/sdp"
)

// sparse lists the nonzeros of a general matrix by row, then column, each place
// once. It is never modified, so expressions share it freely.
type sparse []sdp.Entry

func byPlace(a, b sdp.Entry) int {
	if a.Row != b.Row {
		return cmp.Compare(a.Row, b.Row)
	}
	return cmp.Compare(a.Col, b.Col)
}

func (s sparse) largest() float64 {
	v := 0.0
	for _, e := range s {
		v = max(v, math.Abs(e.Value))
	}
	return v
}

// transpose returns sᵀ, where s has cols columns.
func (s sparse) transpose(cols int) sparse {
	t := make(sparse, len(s))
	if 8*len(s) < cols {
		for i, e := range s {
			t[i] = sdp.Entry{Row: e.Col, Col: e.Row, Value: e.Value}
		}
		slices.SortFunc(t, byPlace)
		return t
	}
	next := make([]int, cols+1)
	for _, e := range s {
		next[e.Col+1]++
	}
	for j := range cols {
		next[j+1] += next[j]
	}
	for _, e := range s {
		t[next[e.Col]] = sdp.Entry{Row: e.Col, Col: e.Row, Value: e.Value}
		next[e.Col]++
	}
	return t
}

// zip visits, in order, each place where a or b is not zero.
func zip(a, b sparse, visit func(row, col int, x, y float64)) {
	for len(a) > 0 || len(b) > 0 {
		switch {
		case len(b) == 0 || len(a) > 0 && byPlace(a[0], b[0]) < 0:
			visit(a[0].Row, a[0].Col, a[0].Value, 0)
			a = a[1:]
		case len(a) == 0 || byPlace(a[0], b[0]) > 0:
			visit(b[0].Row, b[0].Col, 0, b[0].Value)
			b = b[1:]
		default:
			visit(a[0].Row, a[0].Col, a[0].Value, b[0].Value)
			a, b = a[1:], b[1:]
		}
	}
}

// with appends a value unless it is zero.
func (s sparse) with(row, col int, v float64) sparse {
	if v == 0 {
		return s
	}
	return append(s, sdp.Entry{Row: row, Col: col, Value: v})
}

// sumParts adds up parts of one variable, in halves so that many small ones stay cheap.
func sumParts(parts []part) part {
	if len(parts) == 1 {
		return parts[0]
	}
	a, b := sumParts(parts[:len(parts)/2]), sumParts(parts[len(parts)/2:])
	sum := make(sparse, 0, len(a.entries)+len(b.entries))
	zip(a.entries, b.entries, func(row, col int, x, y float64) { sum = sum.with(row, col, x+y) })
	return part{a.variable, sum, max(a.magnitude, b.magnitude)}
}

// factor multiplies sparse matrices from the right by one constant matrix.
type factor struct {
	rows    []sparse
	largest []float64 // by row
	sum     []float64 // one row of the product
	used    []bool
	touched []int
}

func newFactor(a Expr) *factor {
	f := &factor{
		rows: make([]sparse, a.rows), largest: make([]float64, a.rows),
		sum: make([]float64, a.cols), used: make([]bool, a.cols),
	}
	for _, p := range a.parts {
		for _, row := range runs(p.entries) {
			f.rows[row[0].Row], f.largest[row[0].Row] = row, row.largest()
		}
	}
	return f
}

// runs splits s into its rows that are not empty.
func runs(s sparse) []sparse {
	var rows []sparse
	for len(s) > 0 {
		n := rowLength(s)
		rows, s = append(rows, s[:n]), s[n:]
	}
	return rows
}

func rowLength(s sparse) int {
	n := 1
	for n < len(s) && s[n].Row == s[0].Row {
		n++
	}
	return n
}

// bound returns the most nonzeros that the product with s can have.
func (f *factor) bound(s sparse) int {
	total := 0
	for len(s) > 0 {
		n, count := rowLength(s), 0
		for _, e := range s[:n] {
			count += len(f.rows[e.Col])
		}
		total, s = total+min(count, len(f.sum)), s[n:]
	}
	return total
}

func (f *factor) apply(p part) part {
	product, gain := make(sparse, 0, f.bound(p.entries)), 0.0
	for s := p.entries; len(s) > 0; {
		n := rowLength(s)
		f.touched = f.touched[:0]
		for _, e := range s[:n] {
			gain = max(gain, f.largest[e.Col])
			for _, a := range f.rows[e.Col] {
				if !f.used[a.Col] {
					f.used[a.Col], f.touched = true, append(f.touched, a.Col)
				}
				f.sum[a.Col] += e.Value * a.Value
			}
		}
		slices.Sort(f.touched)
		for _, j := range f.touched {
			product = product.with(s[0].Row, j, f.sum[j])
			f.sum[j], f.used[j] = 0, false
		}
		s = s[n:]
	}
	return part{p.variable, product, p.magnitude * gain}
}
