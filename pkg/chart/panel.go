package chart

import (
	"cmp"
	"slices"

	"gonum.org/v1/plot/vg"
)

// Distances around a panel's data area.
const (
	tickLength = 3
	labelGap   = 2.5
	laneHeight = 5
)

// frame is a panel with its scales and its place on the page.
type frame struct {
	Panel
	x, y           *scale
	xTicks, yTicks []Tick
	// outer is the framed area. data is that area less the lanes of masked points.
	outer, data vg.Rectangle
	// lanes is the height that the lanes take.
	lanes vg.Length
}

func newFrame(p Panel) *frame {
	f := &frame{Panel: p, x: newScale(p.X), y: newScale(p.Y)}
	if p.Heatmap.empty() {
		f.Heatmap = nil
		f.includeMarks()
	} else {
		xs, ys := edges(f.x, p.Heatmap.X), edges(f.y, p.Heatmap.Y)
		f.x.lo, f.x.hi, f.x.tight = xs[0], xs[len(xs)-1], true
		f.y.lo, f.y.hi, f.y.tight = ys[0], ys[len(ys)-1], true
	}
	for _, l := range p.Lines {
		if l.masked() {
			f.lanes = max(f.lanes, labelGap) + laneHeight
		}
	}
	return f
}

func (l Line) masked() bool {
	return slices.ContainsFunc(l.Masks, func(m string) bool { return m != "" })
}

func (l Line) mask(i int) string {
	if len(l.Masks) == 0 {
		return ""
	}
	return l.Masks[i]
}

func (f *frame) includeMarks() {
	for _, l := range f.Lines {
		f.x.include(l.X...)
		if len(l.Masks) == 0 {
			f.y.include(l.Y...)
		}
		for i, mask := range l.Masks {
			if mask == "" {
				f.y.include(l.Y[i])
			}
		}
	}
	for _, b := range f.Bands {
		f.x.include(b.X...)
		f.y.include(b.Low...)
		f.y.include(b.High...)
	}
	for _, r := range f.Rules {
		f.across(r).include(r.At)
	}
	for _, b := range f.Boxes {
		f.x.include(b.X-b.Width/2, b.X+b.Width/2)
		f.y.include(b.Y-b.Height/2, b.Y+b.Height/2)
	}
	for _, a := range f.Arrows {
		f.x.include(a.X...)
		f.y.include(a.Y...)
	}
}

// across is the scale on which a rule has its value.
func (f *frame) across(r Rule) *scale {
	if r.Vertical {
		return f.x
	}
	return f.y
}

// settle fixes the ranges and ticks for a framed area of the given size.
func (f *frame) settle(t *typesetter, size vg.Point) {
	f.lanes = min(f.lanes, 0.3*size.Y)
	size.Y -= f.lanes
	f.x.settle()
	f.y.settle()
	if f.Equal {
		ratio := (f.x.hi - f.x.lo) / float64(size.X) / ((f.y.hi - f.y.lo) / float64(size.Y))
		f.x.widen(max(1/ratio, 1))
		f.y.widen(max(ratio, 1))
	}
	if !f.Bare {
		f.xTicks = f.x.ticks(size.X, func(label string) vg.Length { return t.width(label, tickSize) + 9 })
		f.yTicks = f.y.ticks(size.Y, tickRoom)
	}
	f.Title = t.wrap(f.Title, labelSize, size.X+16)
	f.X.Label = t.wrap(f.X.Label, labelSize, size.X+16)
	f.Y.Label = t.wrap(f.Y.Label, labelSize, size.Y+f.lanes+16)
}

func tickRoom(string) vg.Length { return 2.1 * tickSize }

// margins is the room that the panel needs around its frame.
func (f *frame) margins(t *typesetter) (left, bottom, top vg.Length) {
	if f.Title != "" {
		top = height(f.Title, labelSize) + labelGap
	}
	if f.Bare {
		return 0, 0, top
	}
	left = tickWidth(t, f.yTicks) + height(f.Y.Label, labelSize) + labelGap
	return left, f.tickHeight() + height(f.X.Label, labelSize), top
}

// tickWidth is the room that ticks and their labels take beside a vertical axis.
func tickWidth(t *typesetter, ticks []Tick) (w vg.Length) {
	for _, tick := range ticks {
		w = max(w, t.width(tick.Label, tickSize))
	}
	return tickLength + labelGap + w
}

func (f *frame) tickHeight() (h vg.Length) {
	for _, tick := range f.xTicks {
		h = max(h, height(tick.Label, tickSize))
	}
	return tickLength + labelGap + h
}

func (f *frame) place(outer vg.Rectangle) {
	f.outer, f.data = outer, outer
	f.data.Min.Y += f.lanes
}

// within is the point at the given fractions of the data area.
func (f *frame) within(u, v float64) vg.Point {
	size := f.data.Size()
	return f.data.Min.Add(pt(vg.Length(u)*size.X, vg.Length(v)*size.Y))
}

func (f *frame) at(x, y float64) vg.Point { return f.within(f.x.unit(x), f.y.unit(y)) }

func (f *frame) holds(x, y float64) bool { return f.x.holds(x) && f.y.holds(y) }

func (f *frame) drawGrid(p pen) {
	var grid vg.Path
	for _, t := range f.xTicks {
		if u := f.x.unit(t.At); t.Label != "" {
			grid = append(grid, polyline(f.within(u, 0), f.within(u, 1))...)
		}
	}
	for _, t := range f.yTicks {
		if v := f.y.unit(t.At); t.Label != "" {
			grid = append(grid, polyline(f.within(0, v), f.within(1, v))...)
		}
	}
	p.stroke(stroke{color: gridColor, width: 0.5}, grid)
	if f.lanes > 0 {
		p.fill(laneColor, rect(f.outer.Min.X, f.outer.Min.Y, f.outer.Size().X, f.lanes).Path())
		p.stroke(stroke{color: Gray, width: 0.4}, polyline(f.within(0, 0), f.within(1, 0)))
	}
}

// drawAxes puts the y label at left from the frame, so that the labels of a column line up.
func (f *frame) drawAxes(p pen, left vg.Length) {
	middle := f.outer.Min.Add(f.outer.Max).Scale(0.5)
	p.text(f.Title, pt(middle.X, f.outer.Max.Y+labelGap), textStyle{size: labelSize, alignX: 0.5, color: Black})
	if f.Bare {
		return
	}
	p.axis(f.xTicks, pt(0, -1), func(v float64) vg.Point { return pt(f.within(f.x.unit(v), 0).X, f.outer.Min.Y) })
	p.axis(f.yTicks, pt(-1, 0), func(v float64) vg.Point { return f.within(0, f.y.unit(v)) })
	p.stroke(stroke{color: frameColor, width: 0.6}, f.outer.Path())
	p.text(f.X.Label, pt(middle.X, f.outer.Min.Y-f.tickHeight()), textStyle{size: labelSize, alignX: 0.5, alignY: 1, color: Black})
	p.text(f.Y.Label, pt(f.outer.Min.X-left, middle.Y), textStyle{size: labelSize, alignX: 0.5, alignY: 1, color: Black, upright: true})
}

// axis draws ticks that point in the direction out, and their labels.
func (p pen) axis(ticks []Tick, out vg.Point, at func(value float64) vg.Point) {
	var marks vg.Path
	style := textStyle{size: tickSize, alignX: (1 - out.X) / 2, alignY: (1 - out.Y) / 2, color: Black}
	for _, t := range ticks {
		foot, length := at(t.At), vg.Length(tickLength)
		if t.Label == "" {
			length *= 0.55
		}
		marks = append(marks, polyline(foot, foot.Add(out.Scale(length)))...)
		p.text(t.Label, foot.Add(out.Scale(tickLength+labelGap)), style)
	}
	p.stroke(stroke{color: frameColor, width: 0.5}, marks)
}

// size is a length that the caller set, or its default.
func size(set, fallback float64) vg.Length { return vg.Length(cmp.Or(clamp(set, 0, 100), fallback)) }
