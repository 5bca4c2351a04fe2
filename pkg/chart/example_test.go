package chart_test

import (
	"bytes"
	"fmt"
	"image/png"
	"log"

	"github.com/optcert/optcert/pkg/chart"
)

func Example() {
	picture := chart.Picture{Panels: []chart.Panel{{
		X:     chart.Axis{Label: "step"},
		Y:     chart.Axis{Label: "loss", Log: true},
		Lines: []chart.Line{{Label: "β = 0.9", X: []float64{0, 1, 2}, Y: []float64{1, 0.1, 0.001}}},
		Rules: []chart.Rule{{Label: "target", At: 0.01, Dash: chart.Dashed}},
	}}}
	file, err := picture.Render(chart.PNG)
	if err != nil {
		log.Fatal(err)
	}
	config, err := png.DecodeConfig(bytes.NewReader(file))
	fmt.Println(config.Width > config.Height, err)
	// Output: true <nil>
}

func ExampleNumber() {
	fmt.Println(chart.Number(0.25), chart.Number(2000), chart.Number(1e-4), chart.Number(-2.5e6))
	// Output: 0.25 2000 10⁻⁴ −2.5×10⁶
}
