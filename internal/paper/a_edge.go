package paper

import (
	"context"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/internal/plot/rateplot"
	"github.com/optcert/optcert/pkg/certify"
)

// provedShare is how near to a predicted edge a learning rate is proved. At the edge itself the gap
// is 0, and on whole images heavy ball needs over 1% of room for the checker's bounds on rounding.
const provedShare = 0.98

// edgeClaim proves convergence just below each point of the maps' predicted edges.
func edgeClaim(ctx context.Context, o Options, loss *certify.Loss, maps []*rateplot.LossMap) (plot.Claim, error) {
	settings := o.settings(0)
	settings.Method = certify.MethodProve
	var proved []bool
	for _, m := range maps {
		for i, batch := range m.Batches {
			p := certify.Problem{Optimizer: m.Cells[0].Config.Optimizer, Loss: loss, Batch: int(batch)}
			p.Optimizer.LR = provedShare * m.Edges[i]
			r, err := certify.Rate(ctx, p, settings)
			if err != nil {
				return plot.Claim{}, err
			}
			if proved = append(proved, r.Status == certify.Certified); o.Progress != nil {
				o.Progress(len(proved), len(maps)*len(m.Batches))
			}
		}
	}
	return plot.Project.Claim("The predicted edge rests on proofs.", plot.Judge(proved...),
		"At %.0f%% of the line's learning rate, convergence on these images is certified at %d of its %d points.", 100*provedShare, plot.Count(proved), len(proved)), nil
}
