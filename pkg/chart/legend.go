package chart

import (
	"slices"

	"gonum.org/v1/plot/vg"
)

// Distances in a legend.
const (
	swatchWidth = 20
	swatchGap   = 4
	entryGap    = 12
	entryHeight = 13
	legendGap   = 5
)

// swatch is the sample drawn beside a label.
type swatch struct {
	fill   Color
	line   stroke
	marker Marker
	radius vg.Length
}

type entry struct {
	label string
	swatch
}

// legend lists entries under the panels from and to (exclusive) of the grid.
type legend struct {
	from, to int
	rows     [][]entry
	top      vg.Point
}

// entries lists the frame's labelled marks.
func (f *frame) entries() []entry {
	var list []entry
	for i, l := range f.Lines {
		s := swatch{line: l.stroke(i), marker: l.Marker, radius: min(l.radius(), 4)}
		if l.Dash == NoLine && l.Marker == NoMarker {
			s.marker = Circle
		}
		list = append(list, entry{l.Label, s})
	}
	for i, b := range f.Bands {
		list = append(list, entry{b.Label, swatch{fill: b.fill(i), line: stroke{dash: NoLine}}})
	}
	for _, r := range f.Rules {
		list = append(list, entry{r.Label, swatch{line: r.stroke()}})
	}
	return slices.DeleteFunc(list, func(e entry) bool { return e.label == "" })
}

// entries lists the labelled marks of some frames, then their categories, each
// once. The frames can share the list if they have marks in common, and labels
// and looks pair off.
func (pg *page) entries(frames []*frame) (list []entry, shareable bool) {
	shareable = true
	for _, f := range frames {
		own, earlier := f.entries(), list
		known := func(e entry) bool { return slices.Contains(earlier, e) }
		if len(own) > 0 && len(earlier) > 0 && !slices.ContainsFunc(own, known) {
			shareable = false
		}
		for _, e := range own {
			if !slices.Contains(list, e) {
				list = append(list, e)
				clashes := func(other entry) bool { return other.label == e.label || other.swatch == e.swatch }
				shareable = shareable && !slices.ContainsFunc(earlier, clashes)
			}
		}
	}
	for c, category := range pg.categories {
		if slices.ContainsFunc(frames, func(f *frame) bool { return slices.Contains(pg.masks[f], category) }) {
			s := swatch{line: stroke{color: Gray, dash: NoLine}, radius: 2}
			if s.fill, s.marker = maskStyle(c); pg.bar == nil {
				s.fill = laneColor
			}
			list = append(list, entry{category, s})
		}
	}
	return list, shareable
}

// groupLegends gives the picture one legend, or else one a row, or else one a panel.
func (pg *page) groupLegends() (legends []*legend) {
	for _, span := range []int{len(pg.frames), pg.columns, 1} {
		legends = nil
		shareable := true
		for from := 0; from < len(pg.frames); from += span {
			to := min(from+span, len(pg.frames))
			if entries, ok := pg.entries(pg.frames[from:to]); len(entries) > 0 {
				legends = append(legends, &legend{from: from, to: to, rows: [][]entry{entries}})
				shareable = shareable && ok
			}
		}
		if shareable {
			break
		}
	}
	return legends
}

func rowWidth(t *typesetter, row []entry) vg.Length {
	w := vg.Length(-entryGap)
	for _, e := range row {
		w += swatchWidth + swatchGap + t.width(e.label, noteSize) + entryGap
	}
	return w
}

func rowHeight(row []entry) vg.Length {
	h := vg.Length(entryHeight)
	for _, e := range row {
		h = max(h, height(e.label, noteSize))
	}
	return h
}

// wrap spreads the entries evenly over as few rows as fit the width.
func (l *legend) wrap(t *typesetter, width vg.Length) {
	entries := l.rows[0]
	for i, e := range entries {
		entries[i].label = t.wrap(e.label, noteSize, width-swatchWidth-swatchGap)
	}
	for count := 1; count <= len(entries); count++ {
		l.rows = slices.Collect(slices.Chunk(entries, (len(entries)+count-1)/count))
		if !slices.ContainsFunc(l.rows, func(row []entry) bool { return rowWidth(t, row) > width }) {
			return
		}
	}
}

func (l *legend) height() vg.Length {
	h := vg.Length(legendGap)
	for _, row := range l.rows {
		h += rowHeight(row)
	}
	return h
}

func (l *legend) draw(p pen) {
	top := l.top.Y - legendGap
	for _, row := range l.rows {
		x, y := l.top.X-rowWidth(p.typesetter, row)/2, top-rowHeight(row)/2
		for _, e := range row {
			if e.fill != 0 {
				p.fill(e.fill, rect(x+3, y-4.5, swatchWidth-6, 9).Path())
			}
			sample := polyline(pt(x, y), pt(x+swatchWidth, y))
			if e.line.color == White && e.line.dash != NoLine {
				p.stroke(e.line.halo(), sample)
			}
			p.stroke(e.line, sample)
			p.markers(e.marker, e.line.color, e.radius, pt(x+swatchWidth/2, y))
			p.text(e.label, pt(x+swatchWidth+swatchGap, y), textStyle{size: noteSize, alignY: 0.5, color: Black})
			x += rowWidth(p.typesetter, []entry{e}) + entryGap
		}
		top -= rowHeight(row)
	}
}
