package search

// Bracket closes in on the point where a function, positive at Lo, stops being
// positive. It is regula falsi in its Illinois form, with a bisection whenever
// that stalls. The caller evaluates the function and decides when to stop.
type Bracket struct {
	Lo, Hi float64
	// AtLo and AtHi are the values at the ends. One is halved whenever its end stays again.
	AtLo, AtHi float64
	// side is the sign of the last value.
	side, steps int
	// width is that at the last check for a stall.
	width float64
}

// NewBracket takes lo < hi, and the values there.
func NewBracket(lo, hi, atLo, atHi float64) Bracket {
	return Bracket{Lo: lo, Hi: hi, AtLo: atLo, AtHi: atHi, width: hi - lo}
}

// due reports whether the next step checks for a stall, as every third does.
func (b *Bracket) due() bool { return b.steps%3 == 2 }

// Next returns the point to try. It is an end only if the ends are adjacent floats.
func (b *Bracket) Next() float64 {
	x := b.Lo + (b.Hi-b.Lo)*b.AtLo/(b.AtLo-b.AtHi)
	if stalled := b.due() && b.Hi-b.Lo > b.width/4; stalled || !(b.AtHi < 0 && b.Lo < x && x < b.Hi) {
		return (b.Lo + b.Hi) / 2
	}
	return x
}

// Narrow moves one end to x, where the function has the given value. NaN counts as not positive.
func (b *Bracket) Narrow(x, value float64) {
	if b.due() {
		b.width = b.Hi - b.Lo
	}
	b.steps++
	if value > 0 {
		if b.side > 0 {
			b.AtHi /= 2
		}
		b.Lo, b.AtLo, b.side = x, value, 1
		return
	}
	if b.side < 0 {
		b.AtLo /= 2
	}
	b.Hi, b.AtHi, b.side = x, value, -1
}
