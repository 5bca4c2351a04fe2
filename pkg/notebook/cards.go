package notebook

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/stability"
)

// card shows c, which is about the rate r, with the given facts first. Only a
// certified rate is green, and only it shows an inequality.
func (s style) card(c Card, r *certify.Result, first ...certify.Fact) []block {
	if r == nil {
		return nil
	}
	color := chart.Orange
	switch r.Status {
	case certify.Certified:
		color = chart.Green
	case certify.Unstable:
		color = chart.Vermilion
	}
	blocks := []block{cardBlock(color, c.Headline(), append(first, c.Facts()...))}
	if r.Status == certify.Certified {
		blocks = append(blocks, s.formula(contraction(r.Gap, r.Model))...)
	}
	return blocks
}

func (s style) tuning(t *certify.Tuning) []block {
	if t.LR == 0 || t.MaxLR == 0 {
		return s.card(t, t.Result)
	}
	return s.card(t, t.Result,
		certify.Fact{Name: "best lr", Text: fmt.Sprint(t.LR)},
		certify.Fact{Name: "largest lr", Text: round.Down(t.MaxLR, 6) + ", computed but not proved"})
}

// certificate checks c before it shows it, since c may come from any file.
func (s style) certificate(ctx context.Context, c *certificate.Certificate) ([]block, error) {
	r, err := certify.Verify(ctx, c)
	if errors.Is(err, certificate.ErrRejected) {
		why := strings.TrimPrefix(err.Error(), certificate.ErrRejected.Error()+": ")
		return []block{cardBlock(chart.Vermilion, "rejected: the certificate does not prove its claim", []certify.Fact{{Name: "why", Text: why}})}, nil
	} else if err != nil {
		return nil, err
	}
	facts := []certify.Fact{{Name: "checked", Text: "just now, in exact arithmetic"}}
	if o := c.Problem.Optimizer; r.Model.Optimizer.Kind == control.KindCustom {
		facts = append(facts, certify.Fact{Name: "system", Text: fmt.Sprintf("A = %v, B = %v, C = %v", o.A, o.B, o.C)})
	}
	return s.card(r, r, facts...), nil
}

// contraction is the inequality that a certificate proves.
func contraction(gap float64, m certify.Model) string {
	if m.Smooth {
		return `\|\xi_t - \bar\xi\| \le K \cdot ` + round.Rho(gap) + `^t\, \|\xi_0 - \bar\xi\| \quad \text{with one } K \text{ for the whole class}`
	}
	bound := round.Rho(gap) + `^2\, V(\xi_t)`
	if m.LabelNoise > 0 {
		bound += fmt.Sprintf(` + \tfrac{%s}{b} \operatorname{tr}(H \bar B^\top P \bar B)`, latexNumber(m.LabelNoise))
	}
	latex := `\mathbb{E}\,[V(\xi_{t+1}) \mid \xi_t] \le ` + bound + `, \qquad V(\xi) = \xi^\top P \xi, \quad P \succ 0`
	if m.Delta1 == 0 && m.Delta2 == 0 {
		return latex
	}
	return fmt.Sprintf(`\begin{gathered} %s \\ \text{whenever } \|M + M^\top\| \le %s \text{ and } \|N\| \le %s \end{gathered}`,
		latex, latexNumber(m.Delta1), latexNumber(m.Delta2))
}

func latexNumber(x float64) string {
	mantissa, exponent, scientific := strings.Cut(fmt.Sprint(x), "e")
	if !scientific {
		return mantissa
	}
	exponent = strings.Replace(strings.TrimLeft(exponent, "+0"), "-0", "-", 1)
	return mantissa + ` \times 10^{` + exponent + `}`
}

func (s style) verdict(v *stability.Verdict) []block {
	color := chart.Green
	if v.Class == stability.NoCertificate || v.Assumed != nil {
		color = chart.Orange
	}
	text := v.String()
	headline, body, _ := strings.Cut(text, "\n")
	var page strings.Builder
	for line := range strings.SplitSeq(body, "\n") {
		look := ""
		if line == "" {
			look = "height:0.6em"
		} else if strings.HasPrefix(line, " ") { // Indented lines are aligned in columns.
			look = "white-space:pre-wrap;font-family:monospace"
		}
		fmt.Fprintf(&page, `<div style="%s">%s</div>`, look, escape(line))
	}
	return []block{{text: text, html: frame(color, headline, page.String())}}
}
