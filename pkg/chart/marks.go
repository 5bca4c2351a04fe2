package chart

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

func (l Line) stroke(index int) stroke {
	return stroke{color: cmp.Or(l.Color, Series(index)), width: size(l.Width, 1.4), dash: l.Dash}
}

func (l Line) radius() vg.Length { return size(l.MarkerSize, 2.4) }

func (r Rule) stroke() stroke { return stroke{color: cmp.Or(r.Color, Gray), width: 0.9, dash: r.Dash} }

func (b Band) fill(index int) Color {
	c := cmp.Or(b.Color, Series(index))
	if c == c.Alpha(1) {
		return c.Alpha(0.2)
	}
	return c
}

func (f *frame) drawMarks(p pen, categories []string) {
	for _, b := range f.Boxes {
		f.drawBox(p, b)
	}
	for i, b := range f.Bands {
		f.drawBand(p, b, b.fill(i))
	}
	for _, r := range f.Rules {
		if s := f.across(r); s.shows(r.At) {
			u := s.unit(r.At)
			path := polyline(f.within(0, u), f.within(1, u))
			if r.Vertical {
				path = polyline(f.within(u, 0), f.within(u, 1))
			}
			p.stroke(r.stroke(), path)
		}
	}
	for i, l := range f.Lines {
		f.drawLine(p, l, l.stroke(i))
	}
	f.drawLanes(p, categories)
	for _, a := range f.Arrows {
		f.drawArrow(p, a)
	}
}

// runs calls visit for each longest stretch [from, to) of n indices that are all ok.
func runs(n int, ok func(i int) bool, visit func(from, to int)) {
	for from := 0; from < n; from++ {
		to := from
		for to < n && ok(to) {
			to++
		}
		if to > from {
			visit(from, to)
		}
		from = to
	}
}

func (f *frame) drawBand(p pen, b Band, c Color) {
	known := func(i int) bool { return !math.IsNaN(b.X[i]) && !math.IsNaN(b.Low[i]) && !math.IsNaN(b.High[i]) }
	runs(len(b.X), known, func(from, to int) {
		var outline []vg.Point
		for _, side := range [][]float64{b.Low, b.High} {
			slices.Reverse(outline)
			for i := from; i < to; i++ {
				outline = append(outline, f.at(b.X[i], side[i]))
			}
		}
		p.fill(c, polygon((&draw.Canvas{Rectangle: f.data}).ClipPolygonXY(thin(outline))...))
	})
}

func (f *frame) drawLine(p pen, l Line, s stroke) {
	var path, threads vg.Path
	var marked []vg.Point
	runs(len(l.X), func(i int) bool { return l.mask(i) == "" && f.holds(l.X[i], l.Y[i]) }, func(from, to int) {
		points := make([]vg.Point, 0, to-from)
		for i := from; i < to; i++ {
			at := f.at(l.X[i], l.Y[i])
			points = append(points, at)
			// A point with no neighbour would be invisible without a marker.
			if (l.Marker != NoMarker || l.Dash == NoLine || to-from == 1) && f.x.shows(l.X[i]) && f.y.shows(l.Y[i]) {
				marked = append(marked, at)
			}
		}
		for _, end := range [2][2]int{{from, from - 1}, {to - 1, to}} {
			if i, next := end[0], end[1]; next >= 0 && next < len(l.X) && l.mask(next) != "" && f.x.holds(l.X[next]) {
				threads = append(threads, clipped(f.data, []vg.Point{f.at(l.X[i], l.Y[i]), f.within(f.x.unit(l.X[next]), 0)})...)
			}
		}
		path = append(path, clipped(f.data, thin(points))...)
	})
	p.stroke(stroke{color: s.color, width: 0.7, dash: Dotted}, threads)
	if f.Heatmap != nil && s.dash != NoLine {
		p.stroke(s.halo(), path)
	}
	p.stroke(s, path)
	p.markers(cmp.Or(l.Marker, Circle), s.color, l.radius(), spaced(marked, l.radius()/3)...)
}

// halo is an outline that keeps a line visible on any colour.
func (s stroke) halo() stroke {
	if s.color == White {
		return stroke{color: Black, width: s.width + 1.4}
	}
	return stroke{color: White, width: s.width + 1.4}
}

// drawLanes marks each line's masked points in a row of its own, first line on top.
func (f *frame) drawLanes(p pen, categories []string) {
	var masked []int
	for i, l := range f.Lines {
		if l.masked() {
			masked = append(masked, i)
		}
	}
	for lane, index := range masked {
		l := f.Lines[index]
		y := f.data.Min.Y - labelGap/2 - (f.lanes-labelGap)*(vg.Length(lane)+0.5)/vg.Length(len(masked))
		for c, category := range categories {
			var points []vg.Point
			for i, mask := range l.Masks {
				if mask != category || !f.x.shows(l.X[i]) {
					continue
				}
				// Symbols that overlapped could not be told apart.
				if x := f.within(f.x.unit(l.X[i]), 0).X; len(points) == 0 || math.Abs(float64(x-points[len(points)-1].X)) >= 3.8 {
					points = append(points, pt(x, y))
				}
			}
			_, marker := maskStyle(c)
			p.markers(marker, l.stroke(index).color, 1.7, points...)
		}
	}
}

func (f *frame) drawBox(p pen, b Box) {
	if !f.x.shows(b.X) || !f.y.shows(b.Y) {
		return
	}
	corner := func(sign float64) vg.Point {
		return f.within(clamp(f.x.unit(b.X+sign*b.Width/2), 0, 1), clamp(f.y.unit(b.Y+sign*b.Height/2), 0, 1))
	}
	r := vg.Rectangle{Min: corner(-1), Max: corner(1)}
	path := rounded(r, min(r.Size().X/2, 3), min(r.Size().Y/2, 3))
	p.fill(cmp.Or(b.Color, White).tint(), path)
	p.stroke(stroke{color: cmp.Or(b.Color, Black), width: 1, dash: b.Dash}, path)
	p.text(b.Text, f.at(b.X, b.Y), textStyle{size: labelSize, alignX: 0.5, alignY: 0.5, color: Black})
}

func (f *frame) drawArrow(p pen, a Arrow) {
	s := stroke{color: cmp.Or(a.Color, Black), width: size(a.Width, 1), dash: a.Dash}
	var points []vg.Point
	for i := range a.X {
		if !f.holds(a.X[i], a.Y[i]) {
			return
		}
		points = append(points, f.at(a.X[i], a.Y[i]))
	}
	if points = slices.Compact(points); len(points) < 2 {
		return
	}
	tip := len(points) - 1
	if end, along := points[tip], points[tip].Sub(points[tip-1]); (&draw.Canvas{Rectangle: f.data}).Contains(end) {
		length := vg.Length(math.Hypot(float64(along.X), float64(along.Y)))
		along = along.Scale(min((3.5+2.5*s.width)/length, 0.7))
		base, side := end.Sub(along), pt(-along.Y, along.X).Scale(0.38)
		p.fill(s.color, polygon(end, base.Add(side), base.Sub(side)))
		points[tip] = end.Sub(along.Scale(0.8)) // The shaft ends inside the head, so that the tip stays sharp.
	}
	p.stroke(s, clipped(f.data, points))
}

func (f *frame) drawNote(p pen, n Note) {
	at := f.within(clamp(n.X, -1, 2), clamp(n.Y, -1, 2))
	if !n.Relative {
		if !f.x.shows(n.X) || !f.y.shows(n.Y) {
			return
		}
		at = f.at(n.X, n.Y)
	}
	out := cycle(int(n.Side), pt(0, 0), pt(0, 1), pt(0, -1), pt(-1, 0), pt(1, 0), pt(-1, 1), pt(1, 1), pt(-1, -1), pt(1, -1))
	at = at.Add(pt(4*out.X, 2*out.Y))
	s := textStyle{size: size(n.Size, noteSize), alignX: (1 - out.X) / 2, alignY: (1 - out.Y) / 2, color: cmp.Or(n.Color, Black)}
	if n.Backed {
		w, h := p.width(n.Text, s.size), height(n.Text, s.size)
		p.fill(White.Alpha(0.88), rounded(rect(at.X-s.alignX*w-2, at.Y-s.alignY*h, w+4, h), 2, 2))
	}
	p.text(n.Text, at, s)
}
