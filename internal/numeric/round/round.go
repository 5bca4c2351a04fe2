// Package round prints bounds so that the printed number is still a bound.
package round

import (
	"math"
	"math/big"
	"strconv"
)

// Up prints an upper bound x to the given significant digits, never below x.
func Up(x float64, digits int) string { return directed(x, digits, 1) }

// Down prints a lower bound x to the given significant digits, never above x.
func Down(x float64, digits int) string { return directed(x, digits, -1) }

// Nearest returns the number with the given significant digits that is nearest to x.
func Nearest(x float64, digits int) float64 {
	nearest, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return nearest
}

func directed(x float64, digits int, sign float64) string {
	printed := Nearest(x, digits)
	if sign*printed < sign*x {
		printed += sign * math.Pow(10, math.Floor(math.Log10(math.Abs(x)))-float64(digits-1))
	}
	return strconv.FormatFloat(printed, 'g', digits, 64)
}

// Rho prints ρ = 1 − gap rounded up, with enough places to show four digits of the gap.
func Rho(gap float64) string {
	if !(gap > 0 && gap <= 1) {
		return Up(1-gap, 7)
	}
	places := 3 - int(math.Floor(math.Log10(gap)))
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	exact := new(big.Rat).SetFloat64(gap)
	units := new(big.Int).Mul(exact.Num(), scale)
	units.Sub(scale, units.Quo(units, exact.Denom()))
	return new(big.Rat).SetFrac(units, scale).FloatString(places)
}
