package chart

import (
	"cmp"
	"slices"

	"gonum.org/v1/plot/vg"
)

// Distances on the page.
const (
	pageMargin = 8
	columnGap  = 14
	rowGap     = 10
)

// page is a picture laid out. While it is built, y runs down from 0 at the top.
type page struct {
	*typesetter
	title, footnote string
	size            vg.Point
	// middle is halfway across the panels.
	middle vg.Length

	frames  []*frame
	columns int
	// lefts is the margin at the left of each column.
	lefts   []vg.Length
	legends []*legend
	// bar is the colour scale, and bars has a copy of it beside each row with a heatmap.
	bar  *colorBar
	bars []colorBar

	categories []string
	// masks lists the categories that occur in each frame.
	masks map[*frame][]string
}

func newPage(p *Picture, t *typesetter) *page {
	pg := &page{typesetter: t, columns: min(cmp.Or(p.Columns, 2), len(p.Panels)), masks: map[*frame][]string{}}
	for _, panel := range p.Panels {
		pg.frames = append(pg.frames, newFrame(panel))
	}
	pg.share(p.ShareX, p.ShareY)
	pg.collectColors(p)

	panel := cycle(min(pg.columns, 3)-1, pt(340, 205), pt(205, 150), pt(150, 125))
	if pg.bar != nil && pg.columns == 2 {
		panel = pt(180, 170)
	}
	panel = pt(cmp.Or(vg.Length(p.PanelWidth), panel.X), cmp.Or(vg.Length(p.PanelHeight), panel.Y))
	for _, f := range pg.frames {
		f.settle(t, panel)
	}
	pg.legends = pg.groupLegends()
	pg.arrange(p, panel)
	return pg
}

// share joins the ranges along columns and rows, and keeps only the outer one of equal labels.
func (pg *page) share(x, y bool) {
	join := func(a, b *scale) {
		if a.Log == b.Log {
			a.lo, a.hi = min(a.lo, b.lo), max(a.hi, b.hi)
		}
	}
	for i, a := range pg.frames {
		for j, b := range pg.frames {
			if x && i%pg.columns == j%pg.columns {
				if join(a.x, b.x); j > i && a.x.Label == b.x.Label {
					a.X.Label = ""
				}
			}
			if y && pg.columns == 1 && a.y.Label == b.y.Label {
				join(a.y, b.y)
			} else if y && i/pg.columns == j/pg.columns {
				if join(a.y, b.y); j < i && a.y.Label == b.y.Label {
					a.Y.Label = ""
				}
				a.lanes = max(a.lanes, b.lanes)
			}
		}
	}
}

// collectColors finds the range of the colour scale and the categories in use.
func (pg *page) collectColors(p *Picture) {
	pg.categories = slices.DeleteFunc(slices.Clone(p.Categories), func(c string) bool { return c == "" })
	for _, f := range pg.frames {
		note := func(mask string) {
			if mask != "" && !slices.Contains(pg.masks[f], mask) {
				pg.masks[f] = append(pg.masks[f], mask)
				if !slices.Contains(pg.categories, mask) {
					pg.categories = append(pg.categories, mask)
				}
			}
		}
		for _, l := range f.Lines {
			for _, mask := range l.Masks {
				note(mask)
			}
		}
		if f.Heatmap == nil {
			continue
		}
		if pg.bar == nil {
			pg.bar = &colorBar{scale: newScale(p.ColorBar)}
		}
		for j, row := range f.Heatmap.Z {
			for i, z := range row {
				mask := f.Heatmap.mask(pg.bar.scale, i, j)
				if note(mask); mask == "" {
					pg.bar.include(z)
				}
			}
		}
	}
	if b := pg.bar; b != nil {
		lo, hi := b.lo, b.hi
		b.tight = true
		b.settle()
		b.under, b.over = lo < b.lo, hi > b.hi
	}
}

func (pg *page) arrange(p *Picture, panel vg.Point) {
	pg.lefts = make([]vg.Length, pg.columns)
	for i, f := range pg.frames {
		left, _, _ := f.margins(pg.typesetter)
		pg.lefts[i%pg.columns] = max(pg.lefts[i%pg.columns], left)
	}
	xs := make([]vg.Length, pg.columns)
	right := vg.Length(pageMargin)
	for c, left := range pg.lefts {
		xs[c] = right + left
		right = xs[c] + panel.X + columnGap
	}

	pg.middle = (xs[0] + right - columnGap) / 2
	across := 2 * min(pg.middle, right-pg.middle)
	pg.title = pg.wrap(p.Title, titleSize, across)
	y := -pageMargin - height(pg.title, titleSize)
	if pg.title != "" {
		y -= legendGap
	}
	for from := 0; from < len(pg.frames); from += pg.columns {
		y = pg.arrangeRow(from, xs, y, panel) - rowGap
	}
	pg.footnote = pg.wrap(p.Footnote, tickSize, across)
	if pg.footnote != "" {
		y -= height(pg.footnote, tickSize) + legendGap
	}

	right += pg.arrangeBars(right, panel.Y)
	pg.size = pt(right+pageMargin/2, pageMargin-rowGap-y)
}

// arrangeBars places the colour bars at x, so that every heatmap has its key in sight. It returns their width.
func (pg *page) arrangeBars(x, length vg.Length) vg.Length {
	if pg.bar == nil {
		return 0
	}
	pg.bar.Label = pg.wrap(pg.bar.Label, labelSize, length+16)
	for row := range slices.Chunk(pg.frames, pg.columns) {
		if slices.ContainsFunc(row, func(f *frame) bool { return f.Heatmap != nil }) {
			pg.bar.place(x, row[0].outer.Min.Y, row[0].outer.Max.Y)
			pg.bars = append(pg.bars, *pg.bar)
		}
	}
	return pg.bar.width(pg.typesetter)
}

// arrangeRow places the row that starts with frame from, and its legends, below y. It returns where they end.
func (pg *page) arrangeRow(from int, xs []vg.Length, y vg.Length, panel vg.Point) vg.Length {
	row := pg.frames[from:min(from+pg.columns, len(pg.frames))]
	var above, below vg.Length
	for _, f := range row {
		_, bottom, top := f.margins(pg.typesetter)
		above, below = max(above, top), max(below, bottom)
	}
	y -= above + panel.Y
	for c, f := range row {
		f.place(rect(xs[c], y, panel.X, panel.Y))
	}
	y -= below
	end := y
	for _, l := range pg.legends {
		if l.to > from && l.to <= from+len(row) {
			first := l.from % pg.columns
			left, right := xs[first], xs[min(first+l.to-l.from, pg.columns)-1]+panel.X
			l.wrap(pg.typesetter, right-left+columnGap+min(pg.lefts[first], columnGap))
			l.top = pt((left+right)/2, y)
			end = min(end, y-l.height())
		}
	}
	return end
}

func (pg *page) draw(canvas vg.Canvas, format Format) {
	p := pen{pg.typesetter, canvas, format}
	if format != PNG { // A raster canvas starts white.
		p.fill(White, vg.Rectangle{Max: pg.size}.Path())
	}
	canvas.Push()
	defer canvas.Pop()
	canvas.Translate(pt(0, pg.size.Y))
	p.text(pg.title, pt(pg.middle, -pageMargin), textStyle{size: titleSize, alignX: 0.5, alignY: 1, color: Black})
	p.text(pg.footnote, pt(pg.middle, pageMargin-pg.size.Y), textStyle{size: tickSize, alignX: 0.5, color: Gray})
	for i, f := range pg.frames {
		if f.Heatmap != nil {
			f.drawHeatmap(p, pg.bar.scale, pg.categories)
		} else {
			f.drawGrid(p)
		}
		f.drawMarks(p, pg.categories)
		f.drawAxes(p, pg.lefts[i%pg.columns])
		for _, n := range f.Notes {
			f.drawNote(p, n)
		}
	}
	for _, l := range pg.legends {
		l.draw(p)
	}
	for _, bar := range pg.bars {
		bar.draw(p)
	}
}
