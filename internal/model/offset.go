package model

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/optcert/optcert/pkg/control"
)

// Offset bounds the distance from the optimizer's point of rest to the minimiser θ*, as a
// share of |θ*|, for curvatures of at least h. It is |det(A − I)/det(A + hBC − I)|, rounded up.
func Offset(o control.Realization, h float64) float64 {
	k, integrates := o.Order(), o.A[0] == 1
	for i := 1; i < k; i++ {
		integrates = integrates && o.A[i*k] == 0
	}
	if integrates {
		return 0
	}
	leak, pull := exactDeterminant(o, 0), exactDeterminant(o, h)
	switch {
	case leak.Sign() == 0:
		return 0
	case pull.Sign() == 0:
		return math.Inf(1)
	}
	ratio, _ := leak.Quo(leak, pull).Float64()
	return math.Nextafter(math.Abs(ratio), math.Inf(1))
}

// exactDeterminant is det(A + hBC − I), up to its sign.
func exactDeterminant(o control.Realization, h float64) *big.Rat {
	k := o.Order()
	exact := func(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }
	rows := make([][]*big.Rat, k)
	for i := range rows {
		for j := range k {
			x := exact(h)
			rows[i] = append(rows[i], x.Mul(x, exact(o.B[i])).Mul(x, exact(o.C[j])).Add(x, exact(o.A[i*k+j])))
		}
		rows[i][i].Sub(rows[i][i], exact(1))
	}
	product := exact(1)
	for j := range k {
		at := slices.IndexFunc(rows, func(row []*big.Rat) bool { return row[j].Sign() != 0 })
		if at < 0 {
			return exact(0)
		}
		pivot := rows[at]
		rows = slices.Delete(rows, at, at+1)
		product.Mul(product, pivot[j])
		for _, row := range rows {
			factor := new(big.Rat).Quo(row[j], pivot[j])
			for i := j; i < k; i++ {
				row[i].Sub(row[i], new(big.Rat).Mul(factor, pivot[i]))
			}
		}
	}
	return product
}

// OffsetReason explains why an offset above [certificate.MaxOffset] gets no certificate.
func OffsetReason(offset float64) string {
	return fmt.Sprintf("A misses the eigenvalue 1, so the optimizer rests up to %.2g·|θ*| from the minimiser θ*; "+
		"write it with the position as its first state, and differences as the others", offset)
}
