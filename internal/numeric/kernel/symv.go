package kernel

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"
)

// Symv sets y = alpha A x + beta y for the symmetric A held in a lower triangle.
func (e *Engine) Symv(alpha float64, a blas64.General, x []float64, beta float64, y []float64) {
	n := order(&a)
	x, y = prefix(x, n), prefix(y, n)
	if beta == 0 {
		clear(y)
	} else if beta != 1 {
		scale(e.isa, beta, y, y)
	}
	if n < 192 {
		e.isa.symvRows(alpha, a, x, y, 0, n)
		return
	}
	job, parts := &e.symv, 2*(1+n/1024)
	job.alpha, job.a, job.x, job.partials = alpha, a, x, scratch(&job.storage, parts, n)
	e.each(parts, job)
	for part := range parts {
		axpby(e.isa, 1, rowOf(job.partials, part), 1, y)
	}
	job.a.Data, job.x = nil, nil
}

// A symvJob is alpha A x in parts of equal area. Their number depends on the
// order alone, so the sums do not depend on the threads.
type symvJob struct {
	alpha    float64
	a        blas64.General
	x        []float64
	partials blas64.General
	storage  buffer[float64]
}

func (j *symvJob) run(w *Engine, part int) {
	row := func(part int) int { return cut(j.a.Rows, math.Sqrt(float64(part)/float64(j.partials.Rows))) }
	y := rowOf(j.partials, part)
	clear(y)
	w.isa.symvRows(j.alpha, j.a, j.x, y, row(part), row(part+1))
}

// symvRows adds to y the part of alpha A x that is due to rows first to end of
// the lower triangle.
func (s isa) symvRows(alpha float64, a blas64.General, x, y []float64, first, end int) {
	p := panel[float64]{a: a.Data, aRow: a.Stride, b: x, c: y, alpha: alpha}
	for i := first; i < end; i += 4 {
		from := 0
		if i > 0 && i+4 <= end {
			p.ai, p.n, from = i*a.Stride, i, i
			symv(s, &p)
		}
		for r := i; r < min(i+4, end); r++ {
			row := rowOf(a, r)
			sum, scaled := row[r]*x[r], alpha*x[r]
			if r-from >= 4 {
				sum += dot(s, row[:r], x)
				axpby(s, scaled, row[:r], 1, y)
			} else {
				for j := from; j < r; j++ {
					sum += row[j] * x[j]
					y[j] += row[j] * scaled
				}
			}
			y[r] += alpha * sum
		}
	}
}
