package risk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
)

// sayPyTorch adds the code that trains as planned, or as the best rival that PyTorch's SGD can run.
func (p *Plan) sayPyTorch(d *result.Description) {
	chosen, intro := Rival{Optimizer: p.Optimizer, Schedule: p.Schedule}, "In PyTorch"
	if !isSGD(p.Optimizer.Kind) {
		if len(p.Rivals) == 0 {
			d.Say("PyTorch", "torch.optim.SGD has no such method")
			return
		}
		d.Say("rule", "%s", p.Optimizer.Rule())
		chosen = slices.MinFunc(p.Rivals, func(a, b Rival) int { return cmp.Compare(a.Loss, b.Loss) })
		intro = "torch.optim.SGD has no such look-ahead. For the best that it has"
	}
	m, o := p.Setup.Model, chosen.Optimizer
	// MSELoss averages over the outputs too, and has no ½.
	factor := float64(p.Outputs) / 2
	code := result.Values{"mse_factor": factor}
	var lines []string
	line := func(name, format string, args ...any) {
		code[name] = fmt.Sprintf(format, args...)
		lines = append(lines, fmt.Sprintf("  %s = %s", name, code[name]))
	}
	if m.Sampling == certify.Shuffled {
		line("loader", "torch.utils.data.DataLoader(dataset, batch_size=%d, shuffle=True%s)", m.Batch, when(m.DropLast, ", drop_last=True"))
	}
	line("optimizer", "torch.optim.SGD(model.parameters(), lr=%v%s%s%s)", o.LR, when(o.Momentum > 0, fmt.Sprint(", momentum=", o.Momentum)),
		when(m.WeightDecay > 0, fmt.Sprint(", weight_decay=", m.WeightDecay)), when(o.Kind == control.KindNesterov && o.Momentum > 0, ", nesterov=True"))
	if chosen.Schedule != nil {
		if shape, _ := chosen.Schedule.decay(); shape == Cosine {
			lines = append(lines, "  import math")
		}
		line("scheduler", "torch.optim.lr_scheduler.LambdaLR(optimizer, lambda t: %s)", chosen.Schedule.python())
	}
	start := p.Setup.Start
	if m.Gram { // Its loss need not be squared error, and has its factor built in.
		delete(code, "mse_factor")
		factor, start = 1, "the weights and with the loss of the Gram matrix"
		lines = append(lines, "If the matrix has Adam's preconditioner, give that lr to Adam.")
	} else {
		line("loss", "%v * torch.nn.MSELoss()(model(x), y)", factor)
	}
	if p.Setup.Start == (Start{}).words(true, false) {
		lines = append(lines, "The model is a torch.nn.Linear of zeros, with bias=False unless an intercept column stands for its bias.")
	}
	if factor != 1 {
		lines = append(lines, fmt.Sprintf("Without the factor %v on MSELoss, use lr=%.6g%s.", factor, factor*o.LR,
			when(m.WeightDecay > 0, fmt.Sprintf(" and weight_decay=%.6g", m.WeightDecay/factor))))
	}
	if m.Sampling != certify.Shuffled && m.Batch < m.Samples && (m.Source.Columns != nil || m.Gram) {
		lines = append(lines, "A DataLoader with shuffle=True draws other batches; for those, choose the sampling shuffled.")
	}
	d.Details = fmt.Sprintf("%s, from %s%s:\n%s", intro, start, when(chosen.Schedule != nil, ", with scheduler.step() after each optimizer.step()"), strings.Join(lines, "\n"))
	d.Set("pytorch", code)
}

func isSGD(kind control.Kind) bool {
	return kind == control.KindGD || kind == control.KindHeavyBall || kind == control.KindNesterov
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// python is the factor at step t of a schedule that [Tune] chose.
func (s Schedule) python() string {
	shape, warmUp := s.decay()
	left := fmt.Sprintf("max(0, %d - t) / %d", s.end(), s.end()-warmUp+1)
	if shape == Cosine {
		left = fmt.Sprintf("math.sin(math.pi / 2 * %s) ** 2", left)
	}
	if warmUp <= 1 {
		return left
	}
	return fmt.Sprintf("(t + 1) / %d if t < %[1]d else %s", warmUp, left)
}
