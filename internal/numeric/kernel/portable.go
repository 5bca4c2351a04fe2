package kernel

// productGo sets columns first to n of the m x n matrix C to those of
// alpha A B + beta C. B is k x n, stored as tiles of the given width that are a
// step apart. The assembly needs m to be at most the rows of a tile.
func productGo[T Float](p *panel[T], first, width int) {
	for j := first; j < p.n; {
		bi := p.bi + j/width*p.step + j%width
		if min(p.n-j, width-j%width) < 4 {
			p.column(j, bi)
			j++
			continue
		}
		for i := 0; i < p.m; i += 2 {
			p.twoByFour(i, j, bi)
		}
		j += 4
	}
}

// twoByFour computes the block of C at (i, j), whose columns of B start at bi.
func (p *panel[T]) twoByFour(i, j, bi int) {
	var s0, s1, s2, s3, t0, t1, t2, t3 T
	a, b := p.a, p.b
	ai, below := p.ai+i*p.aRow, min(1, p.m-1-i)*p.aRow
	for range p.k {
		x, y, r := a[ai], a[ai+below], b[bi:bi+4]
		s0, t0 = s0+x*r[0], t0+y*r[0]
		s1, t1 = s1+x*r[1], t1+y*r[1]
		s2, t2 = s2+x*r[2], t2+y*r[2]
		s3, t3 = s3+x*r[3], t3+y*r[3]
		ai += p.aCol
		bi += p.ldb
	}
	for q, s := range [...]T{s0, s1, s2, s3, t0, t1, t2, t3} {
		if i+q/4 < p.m {
			p.update(i+q/4, j+q%4, s)
		}
	}
}

// column computes column j of C, whose column of B starts at bi.
func (p *panel[T]) column(j, bi int) {
	for i := range p.m {
		var s T
		for l := range p.k {
			s += p.a[p.ai+i*p.aRow+l*p.aCol] * p.b[bi+l*p.ldb]
		}
		p.update(i, j, s)
	}
}

func (p *panel[T]) update(i, j int, sum T) {
	c := &p.c[p.ci+i*p.ldc+j]
	if p.beta == 0 {
		*c = p.alpha * sum
	} else {
		*c = p.alpha*sum + p.beta**c
	}
}

// dotsGo sets the m x dotCols matrix C to alpha A B' + beta C, where A and B
// have contiguous rows of length k.
func dotsGo[T Float](s isa, p *panel[T]) {
	for i := range p.m {
		for j := range dotCols {
			p.update(i, j, dot(s, p.a[p.ai+i*p.aRow:][:p.k], p.b[p.bi+j*p.ldb:][:p.k]))
		}
	}
}

// packGo copies the m x n matrix B to C, as tiles of the given width that are a
// step apart.
func packGo[T Float](p *panel[T], width int) {
	for i := range p.m {
		row, to := p.b[p.bi+i*p.ldb:][:p.n], p.ci+i*p.ldc
		for j := 0; j < p.n; j, to = j+width, to+p.step {
			copy(p.c[to:], row[j:min(j+width, p.n)])
		}
	}
}

// transposeGo sets C to the transpose of the m x n matrix B.
func transposeGo[T Float](p *panel[T]) {
	for i := range p.m {
		for j, v := range p.b[p.bi+i*p.ldb:][:p.n] {
			p.c[p.ci+j*p.ldc+i] = v
		}
	}
}

// triangleGo overwrites the m x n matrix C with inv(A) C if solve is set, and
// otherwise with A C. A is lower triangular, with the rows of a tile as its
// stride. To solve, its diagonal holds reciprocals.
func triangleGo(s isa, p *panel[float64], solve bool) {
	row := func(i int) []float64 { return p.c[p.ci+i*p.ldc:][:p.n] }
	for q := range p.m {
		i, sign := q, -1.0
		if !solve {
			i, sign = p.m-1-q, 1
		}
		a, x := p.a[p.ai+i*s.rows():], row(i)
		if !solve {
			scale(s, a[i], x, x)
		}
		for j := range i {
			axpby(s, sign*a[j], row(j), 1, x)
		}
		if solve {
			scale(s, a[i], x, x)
		}
	}
}

// symvGo adds to the vector c the part of alpha A b that is due to the first n
// columns of rows n to n+3 of a symmetric matrix, and to their mirror image.
// The panel's A starts at row n.
func symvGo(s isa, p *panel[float64]) {
	x, y := p.b[p.bi:], p.c[p.ci:]
	for i := range 4 {
		row := p.a[p.ai+i*p.aRow:][:p.n]
		y[p.n+i] += p.alpha * dot(s, row, x)
		axpby(s, p.alpha*x[p.n+i], row, 1, y)
	}
}

func dotGo[T Float](x, y []T) T {
	var s0, s1, s2, s3 T
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		s0, s1, s2, s3 = s0+x[0]*y[0], s1+x[1]*y[1], s2+x[2]*y[2], s3+x[3]*y[3]
	}
	for i, v := range x {
		s0 += v * y[i]
	}
	return (s0 + s1) + (s2 + s3)
}

func axpbyGo[T Float](alpha T, x []T, beta T, y []T) {
	for i, v := range x {
		y[i] = alpha*v + T(beta*y[i]) //nolint:unconvert // It rounds beta y, as the assembly does.
	}
}

func scaleGo[T Float](alpha T, x, y []T) {
	for i, v := range x {
		y[i] = alpha * v
	}
}

func mulGo[T Float](x, y, z []T) {
	for i, v := range x {
		z[i] = v * y[i]
	}
}
