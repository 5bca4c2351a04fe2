package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// pen draws the shared style's primitives on a canvas.
type pen struct {
	*typesetter
	canvas vg.Canvas
	format Format
}

// stroke is the look of a line.
type stroke struct {
	color Color
	width vg.Length
	dash  Dash
}

func (p pen) setColor(c Color) {
	var value color.Color = c.nrgba()
	if p.format == PDF {
		value = straight(c.nrgba())
	}
	p.canvas.SetColor(value)
}

func (p pen) fill(c Color, path vg.Path) {
	if len(path) > 0 {
		p.setColor(c)
		p.canvas.Fill(path)
	}
}

func (p pen) stroke(s stroke, path vg.Path) {
	if len(path) == 0 || s.dash == NoLine {
		return
	}
	dashes := cycle[[]vg.Length](int(s.dash), nil, []vg.Length{4, 2.2}, []vg.Length{1, 1.6}, []vg.Length{5, 1.6, 1, 1.6})
	for i := range dashes {
		dashes[i] *= max(s.width, 1)
	}
	p.setColor(s.color)
	p.canvas.SetLineWidth(s.width)
	p.canvas.SetLineDash(dashes, 0)
	p.canvas.Stroke(path)
}

func (p pen) text(text string, at vg.Point, s textStyle) {
	p.fill(s.color, p.outline(text, at, s))
}

func pt(x, y vg.Length) vg.Point { return vg.Point{X: x, Y: y} }

func rect(x, y, width, height vg.Length) vg.Rectangle {
	return vg.Rectangle{Min: pt(x, y), Max: pt(x+width, y+height)}
}

func polyline(points ...vg.Point) vg.Path {
	path := make(vg.Path, len(points))
	for i, p := range points {
		path[i] = vg.PathComp{Type: vg.LineComp, Pos: p}
	}
	if len(path) > 0 {
		path[0].Type = vg.MoveComp
	}
	return path
}

func polygon(points ...vg.Point) vg.Path {
	path := polyline(points...)
	if len(path) > 0 {
		path.Close()
	}
	return path
}

// clipped is the part of a line inside area.
func clipped(area vg.Rectangle, points []vg.Point) vg.Path {
	var path vg.Path
	if len(points) > 1 {
		for _, piece := range (&draw.Canvas{Rectangle: area}).ClipLinesXY(points) {
			path = append(path, polyline(piece...)...)
		}
	}
	return path
}

// rounded is a rectangle whose corners are quarter ellipses with the given radii.
func rounded(r vg.Rectangle, rx, ry vg.Length) vg.Path {
	const k = 0.5523 // A cubic with its controls this far toward the corner is a quarter circle.
	var path vg.Path
	path.Move(pt(r.Min.X+rx, r.Min.Y))
	for _, turn := range [4][3]vg.Point{
		{pt(r.Max.X, r.Min.Y), pt(-rx, 0), pt(0, ry)},
		{r.Max, pt(0, -ry), pt(-rx, 0)},
		{pt(r.Min.X, r.Max.Y), pt(rx, 0), pt(0, -ry)},
		{r.Min, pt(0, ry), pt(rx, 0)},
	} {
		corner, in, out := turn[0], turn[1], turn[2]
		path.Line(corner.Add(in))
		path.CubeTo(corner.Add(in.Scale(1-k)), corner.Add(out.Scale(1-k)), corner.Add(out))
	}
	path.Close()
	return path
}

// markers draws one symbol at each point.
func (p pen) markers(m Marker, c Color, radius vg.Length, points ...vg.Point) {
	var path vg.Path
	for _, at := range points {
		path = append(path, m.path(at, radius)...)
	}
	switch m {
	case Ring, Cross, Plus, Slash:
		p.stroke(stroke{color: c, width: min(0.45*radius, 1.2)}, path)
	default:
		p.fill(c, path)
	}
}

func (m Marker) path(at vg.Point, r vg.Length) vg.Path {
	// corners go round from the top, alternating between two radii.
	corners := func(n int, even, odd vg.Length) vg.Path {
		points := make([]vg.Point, n)
		for i := range points {
			sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(n))
			points[i] = at.Add(pt(vg.Length(sin), vg.Length(cos)).Scale(cycle(i, even, odd)))
		}
		return polygon(points...)
	}
	bar := func(x, y vg.Length) vg.Path { return polyline(at.Sub(pt(x, y)), at.Add(pt(x, y))) }
	d := 0.88 * r
	switch m {
	case Circle, Ring:
		return rounded(rect(at.X-r, at.Y-r, 2*r, 2*r), r, r)
	case Square:
		return rect(at.X-d, at.Y-d, 2*d, 2*d).Path()
	case Triangle:
		return corners(3, 1.3*r, 1.3*r)
	case Diamond:
		return corners(4, 1.25*r, 1.25*r)
	case Star:
		return corners(10, 1.5*r, 0.62*r)
	case Cross:
		return append(bar(d, d), bar(d, -d)...)
	case Plus:
		return append(bar(1.2*r, 0), bar(0, 1.2*r)...)
	case Slash:
		return bar(d, d)
	}
	return nil
}

// thin keeps, of each run of points that share a column narrower than a pixel,
// the first, the lowest, the highest and the last. The line looks the same.
func thin(points []vg.Point) []vg.Point {
	const column = 0.25
	kept := points[:0]
	for first := 0; first < len(points); {
		low, high, last := first, first, first
		for last+1 < len(points) && math.Abs(float64(points[last+1].X-points[first].X)) < column {
			last++
			if points[last].Y < points[low].Y {
				low = last
			}
			if points[last].Y > points[high].Y {
				high = last
			}
		}
		for _, p := range [4]vg.Point{points[first], points[min(low, high)], points[max(low, high)], points[last]} {
			if len(kept) == 0 || p != kept[len(kept)-1] {
				kept = append(kept, p)
			}
		}
		first = last + 1
	}
	return kept
}

// spaced keeps one point of each square of the given side.
func spaced(points []vg.Point, side vg.Length) []vg.Point {
	taken := map[[2]int]bool{}
	var kept []vg.Point
	for _, p := range points {
		if square := [2]int{int(p.X / side), int(p.Y / side)}; !taken[square] {
			taken[square] = true
			kept = append(kept, p)
		}
	}
	return kept
}
