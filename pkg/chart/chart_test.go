package chart

import (
	"bytes"
	"encoding/gob"
	"errors"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/plot/vg"

	"github.com/optcert/optcert/internal/fault"
)

func render(t *testing.T, p *Picture, format Format) []byte {
	t.Helper()
	file, err := p.Render(format)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// pixels returns the layout, and a function that reads the PNG's colour at a point of it.
func pixels(t *testing.T, p *Picture) (*page, func(vg.Point) Color) {
	t.Helper()
	img, err := png.Decode(bytes.NewReader(render(t, p, PNG)))
	if err != nil {
		t.Fatal(err)
	}
	pg, _ := p.layOut()
	return pg, func(at vg.Point) Color {
		c := img.(*image.RGBA).RGBAAt(int(at.X.Dots(defaultDPI)), int(-at.Y.Dots(defaultDPI)))
		return 0xff000000 | Color(c.R)<<16 | Color(c.G)<<8 | Color(c.B)
	}
}

func TestHeatmapCellsAndColorBarAgree(t *testing.T) {
	h := &Heatmap{
		X: []float64{1, 100, 1e4}, Y: []float64{1e-3, 1e-2},
		Z:     [][]float64{{1, 10, 100}, {math.Inf(1), 1e9, 0}},
		Masks: [][]string{{"", "", ""}, {"", "unstable", ""}},
	}
	pg, color := pixels(t, &Picture{
		Panels:   []Panel{{X: Axis{Log: true}, Y: Axis{Log: true}, Heatmap: h}},
		ColorBar: Axis{Log: true}, Categories: []string{"unstable"},
	})
	unstable, _ := maskStyle(0)
	missing, _ := maskStyle(1)
	for j, row := range [][]Color{{shade(0), shade(0.5), shade(1)}, {missing, unstable, missing}} {
		for i, want := range row {
			if got := color(pg.frames[0].at(h.X[i], h.Y[j]).Add(pt(10, 10))); got != want {
				t.Errorf("cell (%d, %d) is %x, want %x", i, j, got, want)
			}
		}
	}
	low, high := color(pg.bar.area.Min.Add(pt(5, 1))), color(pg.bar.area.Max.Sub(pt(5, 1)))
	if low != shade(0.5/128) || high != shade(127.5/128) {
		t.Errorf("the colour bar runs from %x to %x", low, high)
	}
}

func TestHeatmapHasNoSeams(t *testing.T) {
	h := &Heatmap{X: []float64{1, 2, 3}, Y: []float64{1, 2, 3, 4, 5, 6, 7}, Z: slices.Repeat([][]float64{{0, 0, 0}}, 7)}
	pg, color := pixels(t, &Picture{Panels: []Panel{{Heatmap: h}}, ColorBar: Axis{Max: 1}})
	for v := 0.02; v < 0.98; v += 0.001 {
		if got := color(pg.frames[0].within(0.5, v)); got>>8&255 > 2 {
			t.Fatalf("the colour at height %v is %x, want %x", v, got, shade(0))
		}
	}
}

func TestLinesBreakAtValuesWithoutAPlace(t *testing.T) {
	l := Line{X: []float64{1, 2, 3, 4, 5, 6, 7}, Y: []float64{1, 1, 0, 1, math.NaN(), 1, 1}, Width: 3}
	pg, color := pixels(t, &Picture{Panels: []Panel{{Y: Axis{Log: true}, Lines: []Line{l}}}})
	for x, drawn := range map[float64]bool{1.5: true, 2.5: false, 4: true, 4.5: false, 6.5: true} {
		if got := color(pg.frames[0].at(x, 1)); (got == Blue) != drawn {
			t.Errorf("the colour at x = %v is %x", x, got)
		}
	}
}

func TestTickLabels(t *testing.T) {
	for _, c := range []struct {
		axis Axis
		want string
	}{
		{Axis{Log: true, Min: 1e-4, Max: 0.1}, "10⁻⁴ 10⁻³ 10⁻² 10⁻¹"},
		{Axis{Log: true, Min: 1, Max: 2000}, "1 10 100 1000"},
		{Axis{Log: true, Min: 1e-100, Max: 1}, "10⁻⁹⁰ 10⁻⁷⁵ 10⁻⁶⁰ 10⁻⁴⁵ 10⁻³⁰ 10⁻¹⁵ 10⁰"},
		{Axis{Log: true, Min: 0.15, Max: 6}, "0.2 0.5 1 2 5"},
		{Axis{Log: true, Min: 3e-4, Max: 6e-3}, "5×10⁻⁴ 10⁻³ 2×10⁻³ 5×10⁻³"},
		{Axis{Log: true, Min: 3, Max: 4}, "3.0 3.2 3.4 3.6 3.8 4.0"},
		{Axis{Min: -0.3, Max: 0.3}, "−0.3 −0.2 −0.1 0 0.1 0.2 0.3"},
		{Axis{Max: 6e-5}, "0 10⁻⁵ 2×10⁻⁵ 3×10⁻⁵ 4×10⁻⁵ 5×10⁻⁵ 6×10⁻⁵"},
	} {
		s := newScale(c.axis)
		s.settle()
		var labels []string
		for _, tick := range s.ticks(200, func(string) vg.Length { return 29 }) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(strings.Fields(strings.Join(labels, " ")), " "); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.axis, got, c.want)
		}
	}
}

func TestFontHasTheSymbolsOfThePapers(t *testing.T) {
	ts, err := newTypesetter()
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range "αβγδεηθκλμνξρστωΔΣ∇∈∞≤≥‖√×−·ₖᵢⱼᵀ°" {
		if index, err := ts.font.GlyphIndex(&ts.buffer, r); index == 0 || err != nil {
			t.Errorf("the font lacks %c", r)
		}
	}
	if ts.width("10⁻³", 1) != ts.width("10^{−3}", 1) || ts.width("10⁻³", 1) <= ts.width("10³", 1) {
		t.Error("the minus of an exponent is lost")
	}
}

func TestPanelsAlignAndLegendsStayClear(t *testing.T) {
	pg, err := curves().layOut()
	if err != nil {
		t.Fatal(err)
	}
	f := pg.frames
	if f[0].outer.Min.X != f[2].outer.Min.X || f[2].outer.Min.Y != f[3].outer.Min.Y {
		t.Error("panels are out of line")
	}
	if len(pg.legends) != 2 {
		t.Fatalf("rows with different series have %d legends, want one each", len(pg.legends))
	}
	if l := pg.legends[0]; l.top.Y > f[0].outer.Min.Y || l.top.Y-l.height() < f[2].outer.Max.Y {
		t.Error("a legend covers a panel")
	}
}

func TestEqualAspect(t *testing.T) {
	pg, err := diagram().layOut()
	if err != nil {
		t.Fatal(err)
	}
	if unit := pg.frames[0].at(1, 1).Sub(pg.frames[0].at(0, 0)); math.Abs(float64(unit.X/unit.Y)-1) > 1e-12 {
		t.Errorf("a unit square is %v", unit)
	}
}

func TestAwkwardValuesDraw(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pool := []float64{0, 0, 1, 1, -1, 3, 1 + 1e-15, 1 + 1e-9, 5e-324, 1e-305, 1e-30, 1e30, math.MaxFloat64, -math.MaxFloat64, math.NaN(), math.Inf(1), math.Inf(-1)}
	value := func() float64 { return pool[rng.IntN(len(pool))] }
	values := func(n int) []float64 { return sample(make([]float64, n), func(float64) float64 { return value() }) }
	axis := func() Axis {
		a := Axis{Log: rng.IntN(2) == 0}
		if rng.IntN(3) == 0 {
			a.Min, a.Max = value(), value()
		}
		return a
	}
	drawn := 0
	for trial := range 600 {
		n := rng.IntN(5)
		panel := Panel{
			X: axis(), Y: axis(), Equal: rng.IntN(4) == 0,
			Lines: []Line{{X: values(n), Y: values(n), Dash: Dash(rng.IntN(5)), Width: value()}},
		}
		switch trial % 4 {
		case 1:
			panel.Bands = []Band{{X: values(n), Low: values(n), High: values(n)}}
			panel.Rules = []Rule{{At: value()}}
		case 2:
			panel.Heatmap = &Heatmap{X: values(1), Y: []float64{1, 2}, Z: [][]float64{values(1), values(1)}}
		case 3:
			panel.Arrows = []Arrow{{X: values(n), Y: values(n)}}
			panel.Boxes = []Box{{X: value(), Y: value(), Width: value(), Height: value()}}
			panel.Notes = []Note{{Text: "x_{", X: value(), Y: value(), Relative: n == 1}}
		}
		p := &Picture{Panels: []Panel{panel}, ColorBar: axis(), DPI: 20}
		file, err := p.Render(cycle(trial/4, SVG, SVG, PNG, PDF))
		switch {
		case err == nil && bytes.HasPrefix(file, []byte("<")) && (bytes.Contains(file, []byte("NaN")) || bytes.Contains(file, []byte("Inf"))):
			t.Fatalf("the SVG of %+v holds a coordinate that is not finite", p)
		case err == nil:
			drawn++
		case !errors.Is(err, fault.ErrInput):
			t.Fatalf("%+v: %v", p, err)
		}
	}
	if drawn < 450 {
		t.Errorf("only %d pictures of 600 were drawn", drawn)
	}
}

func TestMismatchesAreNamed(t *testing.T) {
	one, two := []float64{1}, []float64{2, 1}
	for want, panel := range map[string]Panel{
		"line 1 has 1 x values, 2 y": {Lines: []Line{{X: one, Y: two}}},
		"band 1":                     {Bands: []Band{{X: one, Low: one}}},
		"arrow 1":                    {Arrows: []Arrow{{X: one}}},
		"row 1 has 2 values":         {Heatmap: &Heatmap{X: one, Y: one, Z: [][]float64{two}}},
		"increasing":                 {Heatmap: &Heatmap{X: two, Y: one, Z: [][]float64{two}}},
		"from 2 to 1":                {X: Axis{Min: 2, Max: 1}},
	} {
		if _, err := (&Picture{Panels: []Panel{panel}}).Render(PNG); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := curves().Render("jpg"); !errors.Is(err, fault.ErrInput) {
		t.Errorf("an unknown format gave %v", err)
	}
}

func TestStoredAndConcurrentPicturesDrawTheSame(t *testing.T) {
	for _, p := range []*Picture{curves(), heatmaps()} {
		want := render(t, p, SVG)
		var store bytes.Buffer
		var restored Picture
		if err := errors.Join(gob.NewEncoder(&store).Encode(p), gob.NewDecoder(&store).Decode(&restored)); err != nil {
			t.Fatal(err)
		}
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				if got, err := restored.Render(SVG); err != nil || !bytes.Equal(got, want) {
					t.Errorf("the picture changed (error %v)", err)
				}
			})
		}
		wg.Wait()
	}
}

func TestLongLinesAreThinnedButKeepTheirPeaks(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	l := Line{X: make([]float64, 300_000), Y: make([]float64, 300_000), Width: 2}
	for i := range l.X {
		l.X[i], l.Y[i] = float64(i), rng.Float64()
	}
	l.Y[123_457] = 10
	p := &Picture{Panels: []Panel{{Lines: []Line{l}}}}
	if pg, color := pixels(t, p); color(pg.frames[0].at(123_457, 9)) != Blue {
		t.Error("the peak is lost")
	}
	if n := len(render(t, p, SVG)); n > 200_000 {
		t.Errorf("the SVG has %d bytes", n)
	}
}

func TestAColumnKeepsItsScalesComparable(t *testing.T) {
	line := func(label string, top float64) Panel {
		return Panel{Y: Axis{Label: label}, Lines: []Line{{X: []float64{0, 1}, Y: []float64{0, top}}}}
	}
	heat := Panel{Heatmap: &Heatmap{X: []float64{0}, Y: []float64{0}, Z: [][]float64{{1}}}}
	pg, _ := pixels(t, &Picture{Columns: 1, ShareY: true, Panels: []Panel{line("gap", 1), line("gap", 9), line("loss", 1), heat, heat}})
	if f := pg.frames; f[0].y.hi != f[1].y.hi || f[2].y.hi >= f[1].y.hi || f[1].Y.Label != "gap" {
		t.Errorf("the ranges end at %v, %v and %v", f[0].y.hi, f[1].y.hi, f[2].y.hi)
	}
	if len(pg.bars) != 2 || pg.bars[0].area.Max.Y != pg.frames[3].outer.Max.Y || pg.bars[1].area.Max.Y != pg.frames[4].outer.Max.Y {
		t.Errorf("the colour bars are %+v", pg.bars)
	}
}
