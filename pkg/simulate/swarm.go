package simulate

import (
	"math"
	"slices"

	"github.com/optcert/optcert/internal/dynamics/batch"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A swarm is a group of paths at the same time, with a lane for each. Its rows
// hold the state x, the drift or force f at x, the notes, and any guess that the Hessian's
// norm is found from. Lanes from count
// on are padding. The state of a lost path is NaN.
type swarm struct {
	dim, n int // Rows of x and of f.
	kept   int // Rows of the notes and the guess, which a step carries over.
	count  int
	paths  []uint64
	data   []float64
}

// The notes kept for each path.
const (
	noteH       = iota // Up to date after each step only if something needs it.
	noteDamping        // c, if it depends on the state.
	noteNorm           // The Hessian's, for a HessianTuning.
	noteEntry          // The first time at the level.
	noteInside         // The time spent there.
	noteSpread         // A running mean of (Δh)²/dt.
	noteSettled        // 1 once Metropolis steps have begun.
	notes
)

func (m *model) newSwarm(lanesWanted int) swarm {
	s := swarm{dim: len(m.start), n: m.n, kept: notes, paths: make([]uint64, lanesWanted)}
	if m.langevin.HessianTuning != nil && batch.Tracks(m.langevin.Objective) {
		s.kept += m.n
	}
	s.data = kernel.Aligned((s.dim + s.n + s.kept) * lanesWanted)
	return s
}

// resize makes room for so many paths, and leaves the rows undefined.
func (s *swarm) resize(count int) {
	s.count, s.paths = count, s.paths[:kernel.Width(count)]
	s.data = s.data[:(s.dim+s.n+s.kept)*s.width()]
}

func (s *swarm) width() int                 { return len(s.paths) }
func (s *swarm) rows(i, rows int) []float64 { return s.data[i*s.width():][:rows*s.width()] }
func (s *swarm) x() []float64               { return s.rows(0, s.dim) }
func (s *swarm) z() []float64               { return s.rows(0, s.n) }
func (s *swarm) v() []float64               { return s.rows(s.n, s.dim-s.n) }
func (s *swarm) f() []float64               { return s.rows(s.dim, s.n) }
func (s *swarm) note(i int) []float64       { return s.rows(s.dim+s.n+i, 1) }
func (s *swarm) guess() []float64           { return s.rows(s.dim+s.n+notes, s.kept-notes) }
func (s *swarm) alive(j int) bool           { return !math.IsNaN(s.data[j]) }

func (s *swarm) anyAlive() bool {
	return slices.ContainsFunc(s.data[:s.count], func(x float64) bool { return !math.IsNaN(x) })
}

func (s *swarm) lose(j int) {
	for i := range s.dim + s.n + noteH + 1 {
		s.data[i*s.width()+j] = math.NaN()
	}
}

// gather makes s a copy of some lanes of another swarm.
func (s *swarm) gather(from *swarm, chosen []int) {
	s.resize(len(chosen))
	for k := range s.paths {
		s.paths[k] = from.paths[chosen[min(k, len(chosen)-1)]]
	}
	gatherRows(s.data, s.width(), from.data, from.width(), chosen)
}

// gatherRows fills the rows of dst with the chosen lanes, padded with the last.
func gatherRows(dst []float64, width int, src []float64, srcWidth int, chosen []int) {
	if len(chosen) == srcWidth {
		copy(dst, src)
		return
	}
	for ; len(dst) > 0; dst, src = dst[width:], src[srcWidth:] {
		for k, j := range chosen {
			dst[k] = src[j]
		}
		fill(dst[len(chosen):width], dst[len(chosen)-1])
	}
}

// scatter is the reverse of gather.
func (s *swarm) scatter(to *swarm, chosen []int) {
	if len(chosen) == to.width() {
		s.data, to.data = to.data, s.data
		return
	}
	for src, dst := s.data, to.data; len(src) > 0; src, dst = src[s.width():], dst[to.width():] {
		for k, j := range chosen {
			dst[j] = src[k]
		}
	}
}

func fill(x []float64, value float64) {
	for i := range x {
		x[i] = value
	}
}
