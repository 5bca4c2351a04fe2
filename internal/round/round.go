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

func directed(x float64, digits int, sign float64) string {
	text := strconv.FormatFloat(x, 'g', digits, 64)
	if printed, _ := strconv.ParseFloat(text, 64); sign*printed < sign*x {
		lastDigit := math.Pow(10, math.Floor(math.Log10(math.Abs(x)))-float64(digits-1))
		text = strconv.FormatFloat(printed+sign*lastDigit, 'g', digits, 64)
	}
	return text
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
