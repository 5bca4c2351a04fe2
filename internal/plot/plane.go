package plot

import (
	"math"

	"github.com/optcert/optcert/pkg/chart"
)

// PlaneLine joins points of the complex plane.
func PlaneLine(label string, color chart.Color, dash chart.Dash, points ...complex128) chart.Line {
	line := chart.Line{Label: label, Color: color, Dash: dash}
	for _, z := range points {
		line.X, line.Y = append(line.X, real(z)), append(line.Y, imag(z))
	}
	return line
}

// Dots marks points of the complex plane.
func Dots(label string, color chart.Color, marker chart.Marker, points ...complex128) chart.Line {
	line := PlaneLine(label, color, chart.NoLine, points...)
	line.Marker, line.MarkerSize = marker, 3.2
	return line
}

// Ellipse has the given half-axes about the origin.
func Ellipse(label string, dash chart.Dash, width, height float64) chart.Line {
	points := make([]complex128, 181)
	for i := range points {
		sin, cos := math.Sincos(float64(i) * math.Pi / 90)
		points[i] = complex(width*cos, height*sin)
	}
	line := PlaneLine(label, chart.Gray, dash, points...)
	line.Width = 0.7
	return line
}

// PlaneArrow leads from one point of the complex plane to another.
func PlaneArrow(color chart.Color, from, to complex128) chart.Arrow {
	return chart.Arrow{X: []float64{real(from), real(to)}, Y: []float64{imag(from), imag(to)}, Color: color, Width: 1.5}
}
