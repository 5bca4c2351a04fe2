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

// Doubling overwrites the symmetric H with the stabilizing solution of the Riccati
// equation X = H + AᵀX(I + GX)⁻¹A, and destroys A and G. An empty G makes it Lyapunov's
// equation. Each turn doubles a horizon, and the result says whether the closed
// loop died out within so many turns.
func Doubling(a, g, h Matrix, turns int) bool {
	const forgotten = 1e-17 // What is still to come is of the order of its square.
	n := a.Rows
	s, t, solvedA, solvedG, both := NewMatrix(n, n), NewMatrix(n, n), NewMatrix(n, n), NewMatrix(n, n), NewMatrix(n, 2*n)
	for range turns {
		if a.Size() < forgotten {
			return true
		}
		copy(solvedA.Data, a.Data)
		if g.Rows > 0 {
			s.Mul(g, h)
			for i := range n {
				s.Set(i, i, s.At(i, i).Add(Of(1)))
				copy(both.Row(i), a.Row(i))
				copy(both.Row(i)[n:], g.Row(i))
			}
			if !s.Solve(both) {
				return false
			}
			for i := range n {
				copy(solvedA.Row(i), both.Row(i))
				copy(solvedG.Row(i), both.Row(i)[n:])
			}
			s.Mul(a, solvedG)
			s.Transpose()
			t.Mul(a, s)
			g.Data.AddScaled(Of(1), t.Data) // G + A(I + GH)⁻¹GAᵀ
			g.Symmetrize()
		}
		s.Mul(h, a)
		s.Transpose()
		t.Mul(s, solvedA)
		h.Data.AddScaled(Of(1), t.Data) // H + AᵀH(I + GH)⁻¹A
		h.Symmetrize()
		t.Mul(a, solvedA)
		copy(a.Data, t.Data)
	}
	return a.Size() < forgotten
}
