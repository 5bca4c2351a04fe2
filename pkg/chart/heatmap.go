package chart

import (
	"slices"

	"gonum.org/v1/plot/vg"
)

// noValue is the category of a cell that has neither a mask nor a value on the colour scale.
const noValue = "no value"

const colorBarWidth = 10

// overlap is how far a cell reaches under its later neighbours. Cells that only
// touched would let the page show through their anti-aliased edges.
const overlap = 1

func (h *Heatmap) empty() bool { return h == nil || len(h.X) == 0 || len(h.Y) == 0 }

func (h *Heatmap) mask(colors *scale, i, j int) string {
	if len(h.Masks) > 0 && h.Masks[j][i] != "" {
		return h.Masks[j][i]
	}
	if !colors.holds(h.Z[j][i]) {
		return noValue
	}
	return ""
}

// edges returns the positions of the borders of cells with the given centres.
func edges(s *scale, centres []float64) []float64 {
	n := len(centres)
	first, last := s.position(centres[0]), s.position(centres[n-1])
	if n == 1 {
		return []float64{first - 0.5, first + 0.5}
	}
	e := make([]float64, n+1)
	for i := 1; i < n; i++ {
		e[i] = (s.position(centres[i-1]) + s.position(centres[i])) / 2
	}
	e[0], e[n] = 2*first-e[1], 2*last-e[n-1]
	return e
}

// maskStyle is the look of a category. No fill is on the colour scale, and the symbols differ too.
func maskStyle(category int) (Color, Marker) {
	return cycle[Color](category, 0xffc4c4c4, 0xfff0f0f0, 0xfff6c8a8, White, 0xffe8c8e0), cycle(category, Cross, Slash, Circle, Ring, Plus)
}

func (f *frame) drawHeatmap(p pen, colors *scale, categories []string) {
	h := f.Heatmap
	xs, ys := edges(f.x, h.X), edges(f.y, h.Y)
	corner := func(i, j int) vg.Point {
		return f.within(clamp(f.x.fraction(xs[i]), 0, 1), clamp(f.y.fraction(ys[j]), 0, 1))
	}
	end := corner(len(h.X), len(h.Y))
	symbols := make([][]vg.Point, len(categories))
	row := make([]Color, len(h.X))
	for j := range h.Y {
		for i := range h.X {
			row[i] = shade(colors.unit(h.Z[j][i]))
			if c := slices.Index(categories, h.mask(colors, i, j)); c >= 0 {
				row[i], _ = maskStyle(c)
				if low, high := corner(i, j), corner(i+1, j+1); high.X-low.X >= 3 && high.Y-low.Y >= 3 {
					symbols[c] = append(symbols[c], low.Add(high).Scale(0.5))
				}
			}
		}
		for from, to := 0, 1; from < len(row); from, to = to, to+1 {
			for to < len(row) && row[to] == row[from] {
				to++
			}
			if low, high := corner(from, j), corner(to, j+1); low.X < high.X && low.Y < high.Y {
				p.fill(row[from], vg.Rectangle{Min: low, Max: pt(min(high.X+overlap, end.X), min(high.Y+overlap, end.Y))}.Path())
			}
		}
	}
	for c, points := range symbols {
		_, marker := maskStyle(c)
		p.markers(marker, Gray, 1.5, points...)
	}
}

// colorBar is the key to the colour scale.
type colorBar struct {
	*scale
	marks []Tick
	area  vg.Rectangle
	// under and over are set if some values lie beyond the scale, and take the colour of its end.
	under, over bool
}

func (b *colorBar) width(t *typesetter) vg.Length {
	return colorBarWidth + tickWidth(t, b.marks) + labelGap + height(b.Label, labelSize)
}

// place fits the bar, with a point at each end that values pass, beside the panels from bottom to top.
func (b *colorBar) place(x, bottom, top vg.Length) {
	if b.under {
		bottom += colorBarWidth
	}
	if b.over {
		top -= colorBarWidth
	}
	b.area = rect(x, bottom, colorBarWidth, top-bottom)
	b.marks = b.ticks(top-bottom, tickRoom)
}

func (b *colorBar) draw(p pen) {
	const strips = 128
	point := func(y, direction vg.Length, c Color) {
		path := polygon(pt(b.area.Min.X, y), pt(b.area.Min.X+colorBarWidth/2, y+direction*colorBarWidth), pt(b.area.Max.X, y))
		p.fill(c, path)
		p.stroke(stroke{color: frameColor, width: 0.6}, path)
	}
	if b.under {
		point(b.area.Min.Y, -1, shade(0))
	}
	if b.over {
		point(b.area.Max.Y, 1, shade(1))
	}
	at := func(u float64) vg.Point { return pt(b.area.Max.X, b.area.Min.Y+vg.Length(u)*b.area.Size().Y) }
	for i := range strips {
		low, high := at(float64(i)/strips).Y, at(float64(i+1)/strips).Y
		p.fill(shade((float64(i)+0.5)/strips), rect(b.area.Min.X, low, colorBarWidth, min(high+overlap, b.area.Max.Y)-low).Path())
	}
	p.stroke(stroke{color: frameColor, width: 0.6}, b.area.Path())
	p.axis(b.marks, pt(1, 0), func(v float64) vg.Point { return at(b.unit(v)) })
	p.text(b.Label, pt(b.area.Min.X+b.width(p.typesetter), at(0.5).Y), textStyle{size: labelSize, alignX: 0.5, color: Black, upright: true})
}
