package dd

// Stein solves the discrete Lyapunov equation ρ²P − LᵀPR = Q as one linear
// system, which suits orders up to about 8. It keeps its storage between calls.
type Stein struct {
	// Symmetric promises that L = R and Q = Qᵀ. The unknowns are then the upper
	// triangle of P by rows, and otherwise all of P by rows.
	Symmetric bool
	// Shifted means that L − I and R − I are given, which keeps the digits of poles near 1.
	Shifted  bool
	operator Matrix
}

// Solve replaces each column Q of columns with its P, for ρ = 1 − gap. It reports
// whether the equation is regular.
func (s *Stein) Solve(gap float64, left, right, columns Matrix) bool {
	if s.operator.Rows != columns.Rows {
		s.operator = NewMatrix(columns.Rows, columns.Rows)
	}
	diagonal := Sum(1, -gap).Mul(Sum(1, -gap))
	if s.Shifted {
		diagonal = Sum(2, -gap).Scale(-gap)
	}
	weight := func(i, j, p, q int) Float { // Of P's entry (p, q) in entry (i, j) of LᵀPR.
		w := left.At(p, i).Mul(right.At(q, j))
		if s.Shifted && q == j {
			w = w.Add(left.At(p, i))
		}
		if s.Shifted && p == i {
			w = w.Add(right.At(q, j))
		}
		return w
	}
	s.eachUnknown(left.Rows, func(index, i, j int) {
		row := s.operator.Row(index)
		s.eachUnknown(left.Rows, func(other, p, q int) {
			w := weight(i, j, p, q)
			if s.Symmetric && p != q {
				w = w.Add(weight(i, j, q, p))
			}
			row[other] = w.Neg()
		})
		row[index] = row[index].Add(diagonal)
	})
	return s.operator.Solve(columns)
}

func (s *Stein) eachUnknown(k int, visit func(index, i, j int)) {
	index := 0
	for i := range k {
		for j := range k {
			if j >= i || !s.Symmetric {
				visit(index, i, j)
				index++
			}
		}
	}
}
