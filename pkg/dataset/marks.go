package dataset

import (
	"cmp"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/fault"
)

// marks records how a file's numbers use points and commas.
type marks struct{ point, comma markUse }

type markUse struct {
	first   line // The first number with the mark.
	decimal bool // In some number the mark cannot separate thousands.
}

func (u *markUse) observe(l line, cell string, mark byte) {
	if !u.decimal && strings.IndexByte(cell, mark) >= 0 {
		whole, rest, _ := strings.Cut(strings.TrimLeft(cell, "+-"), string(rune(mark)))
		grouped := len(rest) == 3 && isDigits(rest) && isDigits(whole) && len(whole) <= 3 && whole[0] != '0'
		*u = u.then(markUse{line{number: l.number, text: cell}, !grouped})
	}
}

func (u markUse) then(later markUse) markUse {
	return markUse{cmp.Or(u.first, later.first), u.decimal || later.decimal}
}

func (m *marks) merge(later marks) { *m = marks{m.point.then(later.point), m.comma.then(later.comma)} }

// check makes sure that what was read as a decimal mark was one.
func (m *marks) check(stated Decimal, sep byte) error {
	point, comma := m.point.first, m.comma.first
	const unsure = "line %d: in %s the %s may mark decimals or thousands; add --decimal %[3]s, or save the file without thousands separators"
	const contrary = "line %d: %s does not have the stated decimal %s; thousands separators are not read"
	switch {
	case point.number > 0 && comma.number > 0:
		return fault.Input("line %d has %s, and line %d has %s; use one decimal mark, and no thousands separators", comma.number, quote(comma.text), point.number, quote(point.text))
	case stated == DecimalComma && point.number > 0:
		return fault.Input(contrary, point.number, quote(point.text), stated)
	case stated == DecimalPoint && comma.number > 0:
		return fault.Input(contrary, comma.number, quote(comma.text), stated)
	case stated != DecimalAuto:
	case comma.number > 0 && !m.comma.decimal && sep != ';':
		return fault.Input(unsure, comma.number, quote(comma.text), DecimalComma)
	case point.number > 0 && !m.point.decimal && sep == ';':
		return fault.Input(unsure, point.number, quote(point.text), DecimalPoint)
	}
	return nil
}

// checkLoneCommas tells two columns of whole numbers from one with decimal commas,
// if nothing else is in the file. Only digits that one reading cannot have settle it.
func (s *survey) checkLoneCommas() error {
	needsTwo := len(s.Label)+len(s.Drop) > 0 || s.Classes && s.role == asSamples || s.role == asTargets && len(s.lines) == 1
	if s.sep != ',' || s.Decimal != DecimalAuto || needsTwo || s.namesInComment() != nil && !strings.Contains(s.comment, ", ") {
		return nil
	}
	var pair line // The first line with a comma.
	var wholes, fractions []string
	lone := false
	for i, cells := range s.cells {
		switch l := s.lines[i]; {
		case wholes == nil && len(cells) == 1 && isWord(cells[0]): // A title.
		case !isNumber(strings.TrimSpace(l.text)) || strings.Contains(l.text, ".") || l.text[0] == ',':
			return nil
		case len(cells) == 2:
			pair, wholes, fractions = cmp.Or(pair, l), append(wholes, cells[0]), append(fractions, cells[1])
		default:
			lone = true
		}
	}
	zeros := count(wholes, func(w string) bool { return w == "0" })
	// No whole number is written -0 or 05, or has a negative exponent, and a spectrum counts its zeros once.
	one := slices.Contains(wholes, "-0") || s.role == asSpectrum && zeros > 1 && (lone || zeros == len(wholes)) ||
		slices.ContainsFunc(fractions, func(f string) bool {
			return len(f) > 1 && f[0] == '0' && isDigit(f[1]) || s.role == asSpectrum && strings.Contains(f, "-")
		})
	// Programs write decimals without zeros at the end, or else all to one length. A column of ones is no decimals either.
	padded := slices.ContainsFunc(fractions, func(f string) bool { return len(f) > 1 && strings.HasSuffix(f, "0") })
	two := padded && slices.ContainsFunc(fractions, func(f string) bool { return len(f) != len(fractions[0]) }) ||
		len(fractions) > 1 && count(fractions, func(f string) bool { return f == "1" }) == len(fractions)
	switch {
	case wholes == nil:
	case one:
		s.splitLines(';')
		s.note("line %d: %s was read as one number with a decimal comma", pair.number, quote(pair.text))
	case two && !lone && (s.role != asSpectrum || zeros < 2):
		s.note("line %d: %s was read as two columns; --decimal comma reads it as one number", pair.number, quote(pair.text))
	default:
		return fault.Input("line %d: %s may be two columns or one number; add --decimal point for two, or --decimal comma for one", pair.number, quote(pair.text))
	}
	return nil
}
