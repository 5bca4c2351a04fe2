package comparison

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
)

const (
	number = `((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)`
	// The groups are the coefficient, the operator, the base, its shift written
	// before or after h, the power's sign and the power.
	termPattern = `^` + number + `?(?:([*/]?)(h|\(` + number + `\+h\)|\(h\+` + number + `\))(?:(?:\^|\*\*)(-?)` + number + `)?)?`
)

// ParsePowers reads a sum of terms in h, such as "2", "1+h^3", "0.5*(1+h)^4"
// or "1/(1+h)". The result is valid.
func ParsePowers(text string) (Powers, error) {
	pattern := regexp.MustCompile(termPattern)
	malformed := fault.Input("cannot read %q as a function of h: write a sum of positive terms, such as 2, 1+h^3, 0.5*(1+h)^4 or 1/(1+h)", text)
	if regexp.MustCompile(`[\d.]\s+[\d.]`).MatchString(text) { // Removing the space would join two numbers.
		return nil, malformed
	}
	var p Powers
	for rest, more := strings.Join(strings.Fields(text), ""), true; more; {
		m := pattern.FindStringSubmatch(rest)
		if m[0] == "" || m[1] == "" && m[2] != "" {
			return nil, malformed
		}
		t := Term{Coefficient: valueOr(m[1], 1), Shift: valueOr(m[4]+m[5], 0)}
		if m[3] != "" {
			t.Power = valueOr(m[6]+m[7], 1)
		}
		if m[2] == "/" {
			t.Power = -t.Power
		}
		p = append(p, t)
		if rest, more = strings.CutPrefix(rest[len(m[0]):], "+"); !more && rest != "" {
			return nil, malformed
		}
	}
	if err := p.Validate(); err != nil {
		return nil, err
	}
	return p, nil
}

// valueOr converts a number that the pattern matched. One out of range becomes
// infinite, which Validate refuses.
func valueOr(text string, absent float64) float64 {
	if text == "" {
		return absent
	}
	x, _ := strconv.ParseFloat(text, 64)
	return x
}
