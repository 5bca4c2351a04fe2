package chart

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"codeberg.org/go-fonts/dejavu/dejavusans"
	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/vg"

	"github.com/optcert/optcert/internal/numeric/valid"
)

// Sizes of type in points, and its proportions in ems.
const (
	titleSize = 10.5
	labelSize = 9
	tickSize  = 8
	noteSize  = 8.5

	lineHeight = 1.3
	capHeight  = 0.73
	scriptSize = 0.74
	raised     = 0.38
	lowered    = -0.17
)

const (
	onLine       = "0123456789+−"
	superscripts = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"
	subscripts   = "₀₁₂₃₄₅₆₇₈₉₊₋"
)

// Number writes v to three significant digits for a label: 0.25, 2000, 10⁻⁴, 2.5×10⁶.
func Number(v float64) string { return Digits(v, 3) }

// Digits is [Number] with the given count of significant digits.
func Digits(v float64, digits int) string {
	if !valid.Finite(v) {
		return strings.NewReplacer("+Inf", "∞", "-Inf", "−∞").Replace(strconv.FormatFloat(v, 'g', -1, 64))
	}
	text := strconv.FormatFloat(v, 'e', min(max(digits, 1), 17)-1, 64)
	mantissa, exponent, _ := strings.Cut(text, "e")
	if e, _ := strconv.Atoi(exponent); e < -3 || e > 4 {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
		if strings.TrimPrefix(mantissa, "-") == "1" {
			return minus(strings.TrimSuffix(mantissa, "1")) + power(e)
		}
		return minus(mantissa) + "×" + power(e)
	}
	rounded, _ := strconv.ParseFloat(text, 64)
	return minus(strconv.FormatFloat(rounded+0, 'f', -1, 64))
}

func minus(s string) string { return strings.ReplaceAll(s, "-", "−") }

// power writes 10ᵉ.
func power(e int) string {
	from, to := []rune(onLine), []rune(superscripts)
	return "10" + strings.Map(func(r rune) rune { return to[slices.Index(from, r)] }, minus(strconv.Itoa(e)))
}

// typesetter turns text into outlines. The canvases' own text cannot be used:
// vgpdf garbles Greek, and vgsvg leaves the choice of font to the viewer.
type typesetter struct {
	font   *sfnt.Font
	buffer sfnt.Buffer
	glyphs map[rune]glyph
	err    error
}

// glyph is measured in ems.
type glyph struct {
	outline vg.Path
	advance vg.Length
}

func newTypesetter() (*typesetter, error) {
	f, err := sfnt.Parse(dejavusans.TTF)
	return &typesetter{font: f, glyphs: map[rune]glyph{}}, err
}

func (t *typesetter) glyph(r rune) glyph {
	g, ok := t.glyphs[r]
	if !ok {
		var err error
		if g, err = t.load(r); err != nil {
			t.err = err
		}
		t.glyphs[r] = g
	}
	return g
}

func (t *typesetter) load(r rune) (glyph, error) {
	const em = fixed.Int26_6(2048)
	index, err := t.font.GlyphIndex(&t.buffer, r)
	if err != nil {
		return glyph{}, err
	}
	advance, err := t.font.GlyphAdvance(&t.buffer, index, em, font.HintingNone)
	if err != nil {
		return glyph{}, err
	}
	segments, err := t.font.LoadGlyph(&t.buffer, index, em, nil)
	g := glyph{advance: vg.Length(advance) / vg.Length(em)}
	point := func(p fixed.Point26_6) vg.Point {
		return vg.Point{X: vg.Length(p.X), Y: -vg.Length(p.Y)}.Scale(1 / vg.Length(em))
	}
	var last vg.Point
	for _, s := range segments {
		end := point(s.Args[0])
		switch s.Op {
		case sfnt.SegmentOpMoveTo:
			g.outline.Move(end)
		case sfnt.SegmentOpQuadTo:
			// vgpdf draws quadratic curves wrongly, so raise them to cubics.
			control := end.Scale(2)
			end = point(s.Args[1])
			g.outline.CubeTo(last.Add(control).Scale(1.0/3), end.Add(control).Scale(1.0/3), end)
		default: // TrueType outlines have no cubics.
			g.outline.Line(end)
		}
		last = end
	}
	return g, err
}

// set walks one line, calls place (if any) with each glyph, its origin and its
// size, and returns the width. All are in ems.
func (t *typesetter) set(line string, place func(g glyph, origin vg.Point, size vg.Length)) vg.Length {
	var x, script vg.Length
	runes := []rune(line)
	for i := 0; i < len(runes); i++ {
		r, rise := runes[i], script
		switch {
		case script == 0 && (r == '^' || r == '_') && i+1 < len(runes) && runes[i+1] == '{':
			if script = raised; r == '_' {
				script = lowered
			}
			i++
			continue
		case script != 0 && r == '}':
			script = 0
			continue
		case unicode.IsControl(r):
			r = ' '
		case strings.ContainsRune(superscripts, r):
			r, rise = []rune(onLine)[slices.Index([]rune(superscripts), r)], raised
		case strings.ContainsRune(subscripts, r):
			r, rise = []rune(onLine)[slices.Index([]rune(subscripts), r)], lowered
		}
		size := vg.Length(1)
		if rise != 0 {
			size = scriptSize
		}
		g := t.glyph(r)
		if place != nil {
			place(g, vg.Point{X: x, Y: rise}, size)
		}
		x += g.advance * size
	}
	return x
}

func (t *typesetter) width(text string, size vg.Length) vg.Length {
	var w vg.Length
	for line := range strings.Lines(text) {
		w = max(w, t.set(strings.TrimSuffix(line, "\n"), nil))
	}
	return w * size
}

func height(text string, size vg.Length) vg.Length {
	if text == "" {
		return 0
	}
	return vg.Length(strings.Count(text, "\n")+1) * lineHeight * size
}

// wrap breaks text between words, but not at an equals sign, so that it fits
// the width. It cuts a word that cannot fit.
func (t *typesetter) wrap(text string, size, width vg.Length) string {
	var lines []string
	for paragraph := range strings.SplitSeq(text, "\n") {
		line := ""
		for _, word := range strings.FieldsFunc(strings.ReplaceAll(paragraph, " = ", "\u00a0=\u00a0"), func(r rune) bool { return r == ' ' }) {
			for short := []rune(word); len(short) > 1 && t.width(word, size) > width; word = string(short) + "…" {
				short = short[:len(short)*9/10]
			}
			if line != "" && t.width(line+" "+word, size) > width {
				lines, line = append(lines, line), ""
			}
			line = strings.TrimPrefix(line+" "+word, " ")
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// textStyle places text: the fractions alignX and alignY of its box lie on the point.
type textStyle struct {
	size, alignX, alignY vg.Length
	color                Color
	// upright turns the text to read from bottom to top.
	upright bool
}

func (t *typesetter) outline(text string, at vg.Point, s textStyle) vg.Path {
	var path vg.Path
	baseline := height(text, 1)*(1-s.alignY) - (lineHeight+capHeight)/2
	for line := range strings.SplitSeq(text, "\n") {
		start := vg.Point{X: -s.alignX * t.set(line, nil), Y: baseline}
		t.set(line, func(g glyph, origin vg.Point, size vg.Length) {
			move := func(p vg.Point) vg.Point {
				p = p.Scale(size).Add(origin).Add(start).Scale(s.size)
				if s.upright {
					p.X, p.Y = -p.Y, p.X
				}
				return p.Add(at)
			}
			for _, c := range g.outline {
				if c.Pos = move(c.Pos); c.Type == vg.CurveComp {
					c.Control = []vg.Point{move(c.Control[0]), move(c.Control[1])}
				}
				path = append(path, c)
			}
		})
		baseline -= lineHeight
	}
	return path
}
