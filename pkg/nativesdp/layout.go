package nativesdp

import (
	"math"
	"math/bits"
)

// A layout orders the variables so that the Schur matrix is a block arrow.
type layout struct {
	position []int32 // Of each variable.
	leaves   []int32 // As in schur.
	longest  int     // Linear rows with more variables are rank-one terms.
	lowRank  int     // How many those are.
	size     float64 // The numbers stored.
}

// A clique is a set of variables that one block or linear row couples.
type clique struct {
	vars  []int32
	isRow bool
}

func (c clique) lowRank(longest int) bool { return c.isRow && len(c.vars) > longest }

// chooseLayout tries leaving out the longest rows, and moving the variables
// that most cliques share to the border. What remains falls into leaves. It
// keeps the layout with the least estimated work, which may be dense.
func chooseLayout(m int, cliques []clique) *layout {
	best := &layout{position: make([]int32, m), leaves: []int32{0}, longest: m, size: float64(m) * float64(m)}
	for i := range best.position {
		best.position[i] = int32(i)
	}
	if m <= 24 {
		return best
	}
	var lengths uint64
	for _, c := range cliques {
		if c.isRow && len(c.vars) > 16 {
			lengths |= 1 << (bits.Len(uint(len(c.vars)-1)) - 1)
		}
	}
	lengths |= 1 << bits.Len(uint(m)) // No row is left out.

	least, bestDegree := math.Inf(1), int32(0)
	degree, sets := make([]int32, m), make(unionFind, m)
	for ; lengths != 0; lengths &= lengths - 1 {
		longest := 1 << bits.TrailingZeros64(lengths)
		lowRank, rowWork := countDegrees(cliques, longest, degree)
		degrees := uint64(1<<30 | 1)
		for _, d := range degree {
			if d > 1 {
				degrees |= 1 << (bits.Len32(uint32(d)) - 1)
			}
		}
		for ; degrees != 0; degrees &= degrees - 1 {
			shared := int32(1) << bits.TrailingZeros64(degrees) &^ 1 // 0 makes M dense.
			findLeaves(cliques, longest, degree, shared, sets)
			work, size := layoutCost(degree, shared, sets, lowRank)
			if work += rowWork; work < least {
				least, bestDegree = work, shared
				best.longest, best.lowRank, best.size = longest, lowRank, size
			}
		}
	}
	countDegrees(cliques, best.longest, degree)
	findLeaves(cliques, best.longest, degree, bestDegree, sets)
	best.order(degree, bestDegree, sets)
	return best
}

// countDegrees counts the cliques of each variable. It also returns the number
// of rows left out, and the work of adding the others.
func countDegrees(cliques []clique, longest int, degree []int32) (lowRank int, work float64) {
	clear(degree)
	for _, c := range cliques {
		if c.lowRank(longest) {
			lowRank++
			continue
		}
		if c.isRow {
			work += float64(len(c.vars)) * float64(len(c.vars)) / 2
		}
		if len(c.vars) > 1 {
			for _, v := range c.vars {
				degree[v]++
			}
		}
	}
	return lowRank, work
}

// findLeaves joins the variables of each clique whose degree is below shared.
func findLeaves(cliques []clique, longest int, degree []int32, shared int32, sets unionFind) {
	sets.reset()
	for _, c := range cliques {
		if shared == 0 || c.lowRank(longest) {
			continue
		}
		first := int32(-1)
		for _, v := range c.vars {
			switch {
			case degree[v] >= shared:
			case first < 0:
				first = v
			default:
				sets.join(first, v)
			}
		}
	}
}

// layoutCost estimates an iteration's work, in scalar operations, and the storage.
func layoutCost(degree []int32, shared int32, sets unionFind, lowRank int) (work, size float64) {
	const vector = 1.0 / 16 // The relative cost of an operation in a dense kernel.
	var border float64
	for _, d := range degree {
		if d >= shared {
			border++
		}
	}
	m, k := float64(len(degree)), float64(lowRank)
	for v, d := range degree {
		if d < shared && sets[v] < 0 {
			n := float64(-sets[v])
			work += 50 + 4*n*n + vector*n*n*(n/6+border)
			size += n * n
		}
	}
	size += border * m
	work += vector*border*border*(m-border+border/3)/2 + (2+k/4)*size + 2*m*k*(k+8)
	return work, size + 3*m*k
}

// order numbers the variables leaf by leaf, and then the border.
func (l *layout) order(degree []int32, shared int32, sets unionFind) {
	next := make([]int32, len(degree)) // For each leaf's root, its next free position.
	var end int32
	for v, d := range degree {
		if d < shared && sets[v] < 0 {
			next[v] = end
			end -= sets[v]
			l.leaves = append(l.leaves, end)
		}
	}
	for v, d := range degree {
		free := &end
		if d < shared {
			free = &next[sets.find(int32(v))]
		}
		l.position[v] = *free
		*free++
	}
}

// unionFind holds disjoint sets: an element's parent, or minus the size at a root.
type unionFind []int32

func (u unionFind) reset() {
	for i := range u {
		u[i] = -1
	}
}

func (u unionFind) find(i int32) int32 {
	for u[i] >= 0 {
		if grand := u[u[i]]; grand >= 0 {
			u[i] = grand
		}
		i = u[i]
	}
	return i
}

// join reports whether i and j were in different sets.
func (u unionFind) join(i, j int32) bool {
	i, j = u.find(i), u.find(j)
	if i == j {
		return false
	}
	if u[i] > u[j] {
		i, j = j, i
	}
	u[i] += u[j]
	u[j] = i
	return true
}
