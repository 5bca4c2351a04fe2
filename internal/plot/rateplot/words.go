package rateplot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/simulate"
)

// fixed lists the parameters that are not zero and not among the varied ones.
func fixed(varied []certify.Parameter, parameters []certify.Parameter, values ...float64) (list []string) {
	for i, p := range parameters {
		if values[i] != 0 && !slices.Contains(varied, p) {
			list = append(list, setting(p, values[i]))
		}
	}
	return list
}

// optimizerTitle names an optimizer with the settings that are not varied.
func optimizerTitle(o control.Optimizer, varied ...certify.Parameter) string {
	own := fixed(varied, []certify.Parameter{certify.LR, certify.Momentum, certify.Lookahead, certify.Nu}, o.LR, o.Momentum, o.Lookahead, o.Nu)
	return strings.Join(append([]string{o.Name()}, own...), ", ")
}

// sweepTitle is everything that a sweep holds fixed.
func sweepTitle(g *certify.Grid) string {
	var varied []certify.Parameter
	for _, a := range g.Axes {
		varied = append(varied, a.Parameter)
	}
	if g.Tuned {
		varied = append(varied, certify.LR)
	}
	m := g.Points[0].Model
	parts := []string{optimizerTitle(m.Optimizer, varied...)}
	if m.Batch == m.Samples && !slices.Contains(varied, certify.Batch) {
		parts, varied = append(parts, "full batch"), append(varied, certify.Batch)
	}
	rest := fixed(varied, []certify.Parameter{certify.WeightDecay, certify.Batch, certify.Delta1, certify.Delta2, certify.LabelNoise},
		m.WeightDecay, float64(m.Batch), m.Delta1, m.Delta2, m.LabelNoise)
	return strings.Join(append(parts, rest...), ", ")
}

// parameterNames gives a parameter's symbol and its axis label.
func parameterNames(p certify.Parameter) (symbol, label string) {
	names, ok := map[certify.Parameter][2]string{
		certify.LR:          {"η", "learning rate η"},
		certify.Momentum:    {"β", "momentum β"},
		certify.Lookahead:   {"γ", "look-ahead γ"},
		certify.Nu:          {"ν", "weight ν"},
		certify.WeightDecay: {"λ", "weight decay λ"},
		certify.Batch:       {"b", "batch size b"},
		certify.Delta1:      {"δ₁", "output-side uncertainty δ₁"},
		certify.Delta2:      {"δ₂", "weight-side uncertainty δ₂"},
		certify.LabelNoise:  {"V", "label noise V"},
	}[p]
	if !ok {
		return string(p), string(p)
	}
	return names[0], names[1]
}

// valueText writes a parameter's value. Three digits would turn momentum 0.9999 into 1.
func valueText(p certify.Parameter, value float64) string {
	if p == certify.Momentum || p == certify.Batch || p == certify.Nu || p == certify.Lookahead {
		return chart.Digits(value, 7)
	}
	return chart.Number(value)
}

func setting(p certify.Parameter, value float64) string {
	symbol, _ := parameterNames(p)
	return symbol + " = " + valueText(p, value)
}

// span describes an axis in a caption.
func span(a certify.Axis) string {
	symbol, _ := parameterNames(a.Parameter)
	return fmt.Sprintf("%d values of %s from %s to %s", len(a.Values), symbol,
		valueText(a.Parameter, slices.Min(a.Values)), valueText(a.Parameter, slices.Max(a.Values)))
}

// assumptions ends a caption with the losses, the batches and the Jacobians of the points.
func assumptions(grids []*certify.Grid) string {
	var sentences []string
	say := func(sentence string) {
		if !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	for _, g := range grids {
		uncertain := slices.ContainsFunc(g.Points, func(p certify.Point) bool { return p.Model.Uncertain() })
		m := g.Points[0].Model
		say("Loss: " + m.Loss + ".")
		if slices.ContainsFunc(g.Points, func(p certify.Point) bool { return p.Model.Batch != m.Samples }) {
			say("Sampling: " + m.Sampling.Words(0, m.Samples, m.DropLast) + ".")
		}
		if uncertain {
			say("Jacobian: " + m.Uncertainty + ".")
		} else if m.Uncertainty != "" {
			say("The Jacobian is fixed.")
		}
	}
	return strings.Join(sentences, " ")
}

// edgeWords says in what sense training converges below the edge of [certify.MaxLR].
func edgeWords(s certify.Sampling) string {
	if s == certify.Shuffled {
		return "in a typical run, as measured"
	}
	return "in mean square, as computed"
}

func samplingName(s simulate.Sampling) string {
	switch s {
	case simulate.FixedSize:
		return "fixed-size"
	case simulate.Shuffled:
		return "shuffled"
	}
	return "Bernoulli"
}
