package quadratic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/result"
)

const paperWords = "the paper's ten bins with counts ignored, which understates the noise"

func spectrumWords(values, counts []float64) string {
	return fmt.Sprintf("dimension %.0f, eigenvalues from %.4g to %.4g, isotropic noise", floats.Sum(counts), slices.Min(values), slices.Max(values))
}

func binnedWords(bins int) string { return fmt.Sprintf(", rounded down into %d bins", bins) }

func theorem(c model.Case) string {
	if c.FirstOrder {
		return "Theorem 3"
	}
	return "the inequality for the Jacobian set"
}

func (l *Loss) heuristicWords() string {
	return fmt.Sprintf("at rank %d the proof's multipliers are tuned on a few of the modes", l.summary.Dimension)
}

// Word implements [model.Loss].
func (l *Loss) Word(c model.Case) model.Statement {
	sum := l.summary
	s := model.Statement{
		Loss: sum.Words, Batches: c.Sampling.Words(c.Batch, cmp.Or(sum.Samples, c.Batch), c.DropLast),
		Samples: sum.Samples, ZeroModes: sum.ZeroModes, Source: result.SourceOf(sum.Source),
		Gram: l.gram, Caveats: slices.Clone(l.caveats),
		Sense: "in mean square", Inequality: inequality(c), Uncertainty: uncertainty(c),
	}
	if sum.Smallest > 0 {
		s.Offset = model.Offset(c.Plain, sum.Smallest)
	}
	s.Falls, s.Lag = l.whatFalls(c)
	caveat := func(name, format string, args ...any) {
		s.Caveats = append(s.Caveats, result.Fact{Name: name, Text: fmt.Sprintf(format, args...)})
	}
	if c.WeightDecay > 0 {
		caveat("decay", "weight decay %g, which moves the point of rest from the minimiser toward 0", c.WeightDecay)
	}
	if c.LabelNoise > 0 {
		caveat("label noise", "variance %g, drawn afresh at each step with mean 0 given the past; errors in fixed labels are not", c.LabelNoise)
	}
	if sum.ZeroModes > 0 && l.zeroBelow > 0 {
		caveat("zero modes", "%d, left out: eigenvalues up to %.3g in size count as zero", sum.ZeroModes, l.zeroBelow)
	} else if sum.ZeroModes > 0 {
		caveat("zero modes", "%d, left out", sum.ZeroModes)
	}
	if c.Uncertain() {
		caveat("Jacobian", "δ₁ = %g, δ₂ = %g in %s", c.Delta1, c.Delta2, s.Uncertainty)
	}
	return s
}

// whatFalls names what falls by ρ² a step, and anything that lags behind it.
//
// Labels and weight decay leave gradients at the point of rest, of the loss or of its
// samples. The loss then has a term that is linear in the error, and falls only by ρ.
// The difference of two runs has no such term.
func (l *Loss) whatFalls(c model.Case) (falls, lag string) {
	switch restless := l.labelled || c.WeightDecay > 0; {
	case restless && l.measured(c):
		return "the squared distance between two typical runs on the same batches", lagWords
	case restless:
		return "the mean square distance between two runs on the same batches", lagWords
	case l.measured(c):
		return "a typical run's loss", ""
	case c.LabelNoise > 0:
		return "the excess of the expected loss over its floor", ""
	}
	return "the expected loss", ""
}

const lagWords = "; the loss's excess over any floor can take twice as long"

func uncertainty(c model.Case) string {
	text := "the set (I + M)J(I + N)ᵀ with ‖M‖ ≤ δ₁/2 on the range of J and ‖N‖ ≤ δ₂, changing at each step"
	if c.FirstOrder {
		text = "Theorem 3's first-order model with the noise unperturbed, which claims nothing about the Jacobian set"
	}
	if c.RangeOnly {
		text += "; within the range of J only"
	}
	return text
}

func inequality(c model.Case) string {
	bound, hessian := model.Rho+`^2\, V(\xi_t)`, "H"
	if c.Uncertain() && !c.FirstOrder {
		hessian = "H'"
	}
	if c.LabelNoise > 0 {
		bound += fmt.Sprintf(` + \tfrac{%s}{b} \operatorname{tr}(%s \bar B^\top P \bar B)`, latexNumber(c.LabelNoise), hessian)
	}
	latex := `\mathbb{E}\,[V(\xi_{t+1}) \mid \xi_t] \le ` + bound + `, \qquad V(\xi) = \xi^\top P \xi, \quad P \succ 0`
	if !c.Uncertain() {
		return latex
	}
	bounds := fmt.Sprintf(`\text{whenever } \|M\| \le %s`, latexNumber(c.Delta1/2))
	if c.FirstOrder {
		bounds = fmt.Sprintf(`\text{to first order, whenever } \|M + M^\top\| \le %s`, latexNumber(c.Delta1))
	}
	return fmt.Sprintf(`\begin{gathered} %s \\ %s \text{ and } \|N\| \le %s \end{gathered}`, latex, bounds, latexNumber(c.Delta2))
}

func latexNumber(x float64) string {
	mantissa, exponent, scientific := strings.Cut(fmt.Sprint(x), "e")
	if !scientific {
		return mantissa
	}
	exponent = strings.Replace(strings.TrimLeft(exponent, "+0"), "-0", "-", 1)
	return mantissa + ` \times 10^{` + exponent + `}`
}

// isPaperModel recognises the paper's bins by their values, so that no file can lose
// the warning. Their last digits depend on the processor that computed them.
func isPaperModel(p certificate.Problem) bool {
	paper := PaperModel().summary
	return floats.EqualApprox(p.Eigenvalues, paper.Eigenvalues, 1e-14) && floats.Equal(p.Counts, paper.Counts)
}

// Stated words the problem of a checked certificate, if it is about a quadratic loss.
func Stated(p certificate.Problem, c model.Case) (model.Statement, bool) {
	s := model.Summary{Samples: int(p.Samples), ZeroModes: int(p.ZeroModes)}
	switch p.Noise {
	case certificate.Isotropic:
		s.Words, s.Smallest = spectrumWords(p.Eigenvalues, p.Counts), slices.Min(p.Eigenvalues)
		if isPaperModel(p) {
			s.Words = paperWords
		}
		if p.Bins > 0 {
			s.Words += binnedWords(p.Bins) + "; the proof is about the bins, not the loss that they came from"
		}
	case certificate.Rows:
		s.Words = fmt.Sprintf("least squares on %d×%d data, with the noise of its rows", len(p.Data), len(p.Data[0]))
		if p.Outputs > 1 {
			s.Words += fmt.Sprintf(", %g to a sample", p.Outputs)
		}
		if p.ZeroModes > 0 {
			s.Words += fmt.Sprintf(", within a subspace of dimension %d", len(p.Subspace[0]))
		}
		if p.LeftOut > 0 {
			s.Words += " that leaves out eigenvalues of sum at most " + round.Up(p.LeftOut, 3)
		}
	default:
		return model.Statement{}, false
	}
	// A certificate does not say whether its data has labels.
	stated := (&Loss{summary: s, labelled: p.Noise == certificate.Rows}).Word(c)
	if share := leftOutShare(p); share > negligible {
		stated.Sense += ", on a part of the data's directions,"
		stated.Caveats = append(stated.Caveats, result.Fact{Name: "left out", Text: fmt.Sprintf(
			"up to %s%% of the data's curvature; the proof does not count it or its noise, so the data itself may diverge", round.Up(100*min(share, 1), 2))})
	}
	return stated, true
}

// leftOutShare is the share of the Hessian's trace that a checked certificate may leave out.
func leftOutShare(p certificate.Problem) float64 {
	if p.LeftOut == 0 {
		return 0
	}
	squares := 0.0
	for _, row := range p.Data {
		squares += floats.Dot(row, row)
	}
	return p.LeftOut * p.Samples / squares
}
