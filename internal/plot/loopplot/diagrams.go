package loopplot

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
)

// wire is an arrow through the points (x₀, y₀), (x₁, y₁), ….
func wire(coordinates ...float64) chart.Arrow {
	var a chart.Arrow
	for i := 0; i+1 < len(coordinates); i += 2 {
		a.X, a.Y = append(a.X, coordinates[i]), append(a.Y, coordinates[i+1])
	}
	return a
}

// diagram is a picture of one bare panel whose coordinates are points.
func diagram(width, height float64, p chart.Panel) chart.Picture {
	p.Bare, p.X, p.Y = true, chart.Axis{Max: width}, chart.Axis{Max: height}
	return chart.Picture{Panels: []chart.Panel{p}, PanelWidth: width, PanelHeight: height}
}

// UncertaintyDiagram is described in pkg/figures.
func UncertaintyDiagram() *plot.Figure {
	p := chart.Panel{
		Boxes: []chart.Box{
			{X: 230, Y: 196, Width: 220, Height: 118, Color: chart.Vermilion, Dash: chart.Dashed},
			{X: 230, Y: 62, Width: 250, Height: 112, Color: chart.Blue},
		},
		Arrows: []chart.Arrow{
			wire(355, 96, 410, 96, 410, 196, 340, 196),
			wire(120, 196, 50, 196, 50, 96, 105, 96),
			wire(8, 58, 105, 58),
			wire(8, 24, 105, 24),
			wire(355, 41, 452, 41),
		},
		Notes: []chart.Note{
			{X: 230, Y: 243, Text: "Δ: perturbation of the Jacobian", Size: 10},
			{X: 230, Y: 105, Text: "Optimizer on the noisy quadratic model", Size: 10},
			{X: 230, Y: 71, Size: 9, Text: "ξ_{k+1} = (A + Σ_{j} r_{k}^{(j)}A_{j}) ξ_{k} + B_{ω}ε_{k}\n+ B (J^{T}p_{1} + p_{2} + J^{T}J p_{3})"},
			{X: 230, Y: 41, Size: 9, Text: "q_{1} = JCξ_{k},   q_{2} = J^{T}JCξ_{k},   q_{3} = Cξ_{k}"},
			{X: 230, Y: 21, Size: 9, Text: "y_{k} = JCξ_{k}"},
			{X: 410, Y: 146, Text: "q_{1}, q_{2}, q_{3}", Side: chart.Right},
			{X: 50, Y: 146, Text: "p_{1}, p_{2}, p_{3}", Side: chart.Left},
			{X: 52, Y: 58, Text: "batch draw r_{k}", Side: chart.Above},
			{X: 52, Y: 24, Text: "label noise ε_{k}", Side: chart.Above},
			{X: 402, Y: 41, Text: "residual y_{k}", Side: chart.Above},
		},
	}
	for i, channel := range [][2]string{
		{"p_{1} = (M_{k} + M_{k}^{T}) q_{1}", "‖p_{1}‖ ≤ δ₁‖q_{1}‖"},
		{"p_{2} = N_{k} q_{2}", "‖p_{2}‖ ≤ δ₂‖q_{2}‖"},
		{"p_{3} = N_{k}^{T} q_{3}", "‖p_{3}‖ ≤ δ₂‖q_{3}‖"},
	} {
		y := 217 - 30*float64(i)
		p.Boxes = append(p.Boxes, chart.Box{Text: channel[0], X: 190, Y: y, Width: 116, Height: 24})
		p.Notes = append(p.Notes, chart.Note{Text: channel[1], X: 254, Y: y, Side: chart.Right, Size: 9})
	}
	return &plot.Figure{
		Name: "uncertainty-diagram", Title: "The noisy quadratic model in feedback with the Jacobian's perturbation",
		Caption: "The lower block is linear. A is the optimizer's closed loop on the Jacobian J, B and C are its input and output matrices, " +
			"and Aⱼ is sample j's share, switched by the zero-mean batch draw r. The Jacobian at step k is (I + Mₖ)J(I + Nₖ)ᵀ. " +
			"To first order its perturbation is the upper block: three channels that may change at every step, of which only the gains δ₁ and δ₂ are known. " +
			"The noise terms are not perturbed.",
		Picture: diagram(460, 260, p),
	}
}

// LoopDiagram is described in pkg/figures.
func LoopDiagram(optimizers ...control.Optimizer) (*plot.Figure, error) {
	rows := [][3]string{
		{"gradient descent", "−η", "z − 1"},
		{"heavy ball", "−η z", "(z − 1)(z − β)"},
		{"Nesterov", "−η ((1 + β) z − β)", "(z − 1)(z − β)"},
	}
	if len(optimizers) > 0 {
		rows = nil
	}
	for _, o := range optimizers {
		g, err := o.Transfer()
		if err != nil {
			return nil, fault.Input("%w", err)
		}
		num, den, err := g.Coefficients()
		if err != nil {
			return nil, err
		}
		rows = append(rows, [3]string{o.Name(), polynomial(num), polynomial(den)})
	}
	const rowHeight, characterWidth = 37, 5.2
	var longest float64
	for _, row := range rows {
		longest = max(longest, characterWidth*float64(max(len([]rune(row[1])), len([]rune(row[2])))))
	}
	box, tall := longest+170, rowHeight*float64(len(rows))+32
	width, middle := box+180, box/2+90
	optimizerY, plantY := tall/2+4, tall+56
	p := chart.Panel{
		Boxes: []chart.Box{
			{X: middle, Y: optimizerY, Width: box, Height: tall, Color: chart.Blue},
			{X: middle, Y: plantY, Width: 190, Height: 48, Color: chart.Vermilion},
		},
		Arrows: []chart.Arrow{
			wire(middle+95, plantY, width-58, plantY, width-58, optimizerY, width-90, optimizerY),
			wire(90, optimizerY, 58, optimizerY, 58, plantY, middle-95, plantY),
		},
		Notes: []chart.Note{
			{X: middle, Y: plantY + 10, Text: "Plant: the gradient of the loss", Size: 10},
			{X: middle, Y: plantY - 10, Text: "g_{k} = ∇L(θ_{k})", Size: 9},
			{X: middle, Y: tall - 10, Text: "Controller: the optimizer, θ = G(z) g", Size: 10},
			{X: 58, Y: (plantY + optimizerY) / 2, Text: "parameters\nθ_{k}", Side: chart.Left},
			{X: width - 58, Y: (plantY + optimizerY) / 2, Text: "gradient\ng_{k}", Side: chart.Right},
		},
	}
	for i, row := range rows {
		x, y := width-105-longest/2, tall-41-rowHeight*float64(i)
		half := characterWidth * float64(max(len([]rune(row[1])), len([]rune(row[2])))) / 2
		p.Lines = append(p.Lines, chart.Line{X: []float64{x - half, x + half}, Y: []float64{y, y}, Color: chart.Black, Width: 0.6})
		p.Notes = append(p.Notes,
			chart.Note{X: 98, Y: y, Text: row[0], Side: chart.Right, Size: 9},
			chart.Note{X: x, Y: y, Text: row[1], Side: chart.Above, Size: 9},
			chart.Note{X: x, Y: y, Text: row[2], Side: chart.Below, Size: 9})
	}
	return &plot.Figure{
		Name: "loop-diagram", Title: "The optimizer as a feedback controller",
		Caption: "The optimizer reads the gradient and sets the point where the next one is taken, so as to drive the gradient to zero. " +
			"G(z) is its transfer function on each coordinate, for learning rate η and momentum β. " +
			"The pole at z = 1 is an integrator, and momentum adds a lag compensator. The minus sign is in G, so the loop is closed with positive feedback.",
		Picture: diagram(width, plantY+28, p),
	}, nil
}

// polynomial writes coefficients, highest power first, as a polynomial in z.
func polynomial(coefficients []float64) string {
	var terms []string
	for i, c := range coefficients {
		z := fmt.Sprintf(" z^{%d}", len(coefficients)-1-i)
		z = strings.NewReplacer(" z^{0}", "", "z^{1}", "z").Replace(z)
		switch {
		case c == 1 && z != "":
			terms = append(terms, z[1:])
		case c != 0:
			terms = append(terms, strings.ReplaceAll(fmt.Sprintf("%.6g", c), "-", "−")+z)
		}
	}
	return cmp.Or(strings.ReplaceAll(strings.Join(terms, " + "), "+ −", "− "), "0")
}
