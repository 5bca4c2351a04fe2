package figures

import (
	"fmt"
	"strings"

	"github.com/optcert/optcert/pkg/certify"
)

// SweepTable is the table of [SweepPlot] without the picture, for a sweep over
// any number of parameters.
func SweepTable(grid *certify.Grid) Table { return sweepTable([]*certify.Grid{grid}) }

// CountStatuses says how many points of the sweeps have each status, as in "7 certified, 2 unstable".
func CountStatuses(grids ...*certify.Grid) string {
	counts := map[certify.Status]int{}
	for _, g := range grids {
		for _, p := range g.Points {
			counts[p.Status]++
		}
	}
	var parts []string
	for _, status := range []certify.Status{certify.Certified, certify.Estimated, certify.Unstable, certify.NoCertificate, certify.Undecided} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprint(counts[status], " ", status))
		}
	}
	return strings.Join(parts, ", ")
}
