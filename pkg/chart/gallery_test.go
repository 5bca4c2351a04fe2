package chart

import (
	"flag"
	"math"
	"os"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/floats"
)

var galleryDir = flag.String("gallery", "", "write the test pictures to this folder")

func sample(xs []float64, f func(float64) float64) []float64 {
	ys := make([]float64, len(xs))
	for i, x := range xs {
		ys[i] = f(x)
	}
	return ys
}

func curves() *Picture {
	xs := floats.LogSpan(make([]float64, 60), 1e-6, 3)
	rates := Panel{Title: "(a) β = 0.999, δ₁ = 10⁻³", X: Axis{Label: "learning rate η", Log: true}, Y: Axis{Label: "gap 1 − ρ", Log: true}}
	for i := range 5 {
		l := Line{Label: "b = " + Number(math.Pow(4, float64(i))), X: xs, Color: Ramp(i, 5), Y: sample(xs, func(x float64) float64 { return min(x, 1e-4*float64(i+1)) })}
		for _, x := range xs {
			l.Masks = append(l.Masks, map[bool]string{true: "unstable"}[x > math.Pow10(i-3)])
		}
		rates.Lines = append(rates.Lines, l)
	}
	ts := floats.Span(make([]float64, 12), 0, 5.5)
	decay := func(k float64) []float64 { return sample(ts, func(t float64) float64 { return k * math.Exp(-t/2) }) }
	mixed := Panel{
		Title: "(b) ξ_{k+1} = Aξ_{k}, e^{−t/2}, ∇f ∈ ℝ", X: Axis{Label: "time t"}, Y: Axis{Label: "J − J*"},
		Bands: []Band{{Label: "5% to 95%", X: ts, Low: decay(0.5), High: decay(1.5)}},
		Lines: []Line{{Label: "mean", X: ts, Y: decay(1), Marker: Circle}, {Label: "held", X: ts, Y: decay(2)}},
		Rules: []Rule{{Label: "bound", At: 0.25, Dash: Dashed}, {At: 4, Vertical: true, Dash: Dotted}},
		Notes: []Note{{Text: "entry", X: 4, Y: 1.5, Side: Right}},
	}
	return &Picture{Panels: []Panel{rates, rates, mixed, mixed}}
}

func heatmaps() *Picture {
	h := &Heatmap{X: floats.LogSpan(make([]float64, 16), 1e-3, 0.5), Y: floats.LogSpan(make([]float64, 16), 1e-5, 0.03)}
	for j, y := range h.Y {
		h.Z = append(h.Z, sample(h.X, func(x float64) float64 { return 1e-5 / (x + 20*y) }))
		h.Masks = append(h.Masks, make([]string, 16))
		for i := 25 - j; i < 16; i++ {
			h.Masks[j][i] = cycle((i+j-25)/2, "no certificate", "unstable", "undecided")
		}
	}
	h.Z[2][2] = math.Inf(1)
	p := Panel{
		Title: "heavy ball", X: Axis{Label: "δ₁", Log: true}, Y: Axis{Label: "δ₂", Log: true}, Heatmap: h,
		Lines: []Line{{Label: "edge", X: []float64{1e-4, 1}, Y: []float64{1e-2, 1e-4}, Color: Vermilion}},
	}
	return &Picture{Title: "Best rate", Footnote: "Reduced settings", Panels: []Panel{p, p}, ShareY: true,
		ColorBar: Axis{Label: "gap", Log: true}, Categories: []string{"unstable", "no certificate", "undecided"}}
}

func diagram() *Picture {
	return &Picture{Panels: []Panel{{
		Bare: true, Equal: true,
		Boxes:  []Box{{Text: "plant\nG(z)", X: 2, Width: 2, Height: 1, Color: Blue}, {Text: "+", Width: 0.5, Height: 0.5}},
		Arrows: []Arrow{{X: []float64{0.25, 1}, Y: []float64{0, 0}}, {X: []float64{3, 4, 4, 0, 0}, Y: []float64{0, 0, -1, -1, -0.25}}},
	}, {
		X: Axis{Log: true}, Y: Axis{Log: true, Label: "constant"},
		Lines: []Line{{X: []float64{2, 3, 30}, Y: []float64{1, 1, 1}, Marker: Star}},
	}}}
}

func TestEveryMarkDrawsInEveryFormat(t *testing.T) {
	magic := map[Format]string{PNG: "\x89PNG", SVG: "<?xm", PDF: "%PDF"}
	for name, p := range map[string]*Picture{"curves": curves(), "heatmaps": heatmaps(), "diagram": diagram()} {
		for format, want := range magic {
			file, err := p.Render(format)
			if err != nil || string(file[:4]) != want {
				t.Fatalf("%s.%s: %v", name, format, err)
			}
			if *galleryDir != "" {
				if err := os.WriteFile(filepath.Join(*galleryDir, name+"."+string(format)), file, 0o600); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
}

func BenchmarkPNG(b *testing.B) {
	one := curves()
	one.Panels = one.Panels[:1]
	for name, p := range map[string]*Picture{"one-panel": one, "four-panels": curves(), "heatmaps": heatmaps()} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := p.Render(PNG); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
