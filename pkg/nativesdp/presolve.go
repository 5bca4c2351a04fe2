package nativesdp

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/sdp"
)

// A reduction is a problem whose blocks are split into the independent parts
// that their entries connect, without the rows that no entry touches. A solution
// of it has the same objectives and errors as the one it stands for.
type reduction struct {
	*sdp.Problem
	splits []split
}

// A split says what became of one block.
type split struct {
	block, size int
	parts       int
	rows        []splitRow // In order.
}

type splitRow struct{ row, part, index int32 }

// presolve splits the blocks of p. It shares those that stay whole.
func presolve(p *sdp.Problem) reduction {
	r := reduction{Problem: p}
	var s splitter
	for k := range p.Blocks {
		b := &p.Blocks[k]
		parts, rows, whole := s.split(b)
		if !whole && r.splits == nil {
			r.Problem = &sdp.Problem{C: p.C, Blocks: slices.Clone(p.Blocks[:k])}
		}
		if !whole {
			r.Blocks = append(r.Blocks, parts...)
			r.splits = append(r.splits, split{k, b.Size, len(parts), rows})
		} else if r.splits != nil {
			r.Blocks = append(r.Blocks, *b)
		}
	}
	return r
}

// A splitter numbers a block's rows as its entries touch them, so that its work
// follows the entries and not the declared size.
type splitter struct {
	near    []int32       // For each row, 1 + its place in touched.
	far     map[int]int32 // The same, for rows from farRow on.
	touched []splitRow
	sets    unionFind
	joins   int
}

const farRow = 1 << 20

// touch returns a row's place in touched, adding it if it is new.
func (s *splitter) touch(row int) int32 {
	if row < farRow && s.near[row] != 0 {
		return s.near[row] - 1
	}
	id, known := s.far[row]
	if known {
		return id
	}
	id = int32(len(s.touched))
	s.touched, s.sets = append(s.touched, splitRow{row: int32(row)}), append(s.sets, -1)
	if row < farRow {
		s.near[row] = id + 1
	} else {
		s.far[row] = id
	}
	return id
}

// reset prepares for a block of the given size.
func (s *splitter) reset(size int) {
	for _, t := range s.touched {
		if t.row < farRow {
			s.near[t.row] = 0
		}
	}
	if len(s.near) < min(size, farRow) {
		s.near = make([]int32, min(2*size, farRow))
	}
	if s.far = nil; size > farRow {
		s.far = map[int]int32{}
	}
	s.touched, s.sets, s.joins = s.touched[:0], s.sets[:0], 0
}

// connect joins the rows that the entries tie together, and reports whether the block is known to stay whole.
func (s *splitter) connect(b *sdp.Block, entries []sdp.Entry) bool {
	for _, e := range entries {
		if e.Value != 0 && s.sets.join(s.touch(e.Row), s.touch(e.Col)) {
			s.joins++
		}
		if len(s.touched) == b.Size && (b.Diagonal || s.joins == b.Size-1) {
			return true
		}
	}
	return false
}

func (s *splitter) split(b *sdp.Block) (parts []sdp.Block, rows []splitRow, whole bool) {
	s.reset(b.Size)
	if s.connect(b, b.Constant) || slices.ContainsFunc(b.Terms, func(t sdp.Term) bool { return s.connect(b, t.Entries) }) {
		return nil, nil, true
	}

	// Rows that stand alone make up one diagonal part.
	rows = slices.SortedFunc(slices.Values(s.touched), func(a, b splitRow) int { return cmp.Compare(a.row, b.row) })
	partOf := make([]int32, len(rows)+1) // By root, and last for the diagonal part; 1 + the part.
	for i := range rows {
		id := s.touch(int(rows[i].row))
		root := s.sets.find(id)
		alone := s.sets[root] == -1
		if alone {
			root = int32(len(rows))
		}
		if partOf[root] == 0 {
			parts = append(parts, sdp.Block{Diagonal: alone})
			partOf[root] = int32(len(parts))
		}
		part := &parts[partOf[root]-1]
		rows[i].part, rows[i].index = partOf[root]-1, int32(part.Size)
		s.touched[id] = rows[i]
		part.Size++
	}
	move := func(e sdp.Entry) (*sdp.Block, sdp.Entry) {
		row, col := s.touched[s.touch(e.Row)], s.touched[s.touch(e.Col)]
		return &parts[row.part], sdp.Entry{Row: int(row.index), Col: int(col.index), Value: e.Value}
	}
	for _, e := range b.Constant {
		if e.Value != 0 {
			part, moved := move(e)
			part.Constant = append(part.Constant, moved)
		}
	}
	for _, t := range b.Terms {
		for _, e := range t.Entries {
			if e.Value == 0 {
				continue
			}
			part, moved := move(e)
			if n := len(part.Terms); n == 0 || part.Terms[n-1].Var != t.Var {
				part.Terms = append(part.Terms, sdp.Term{Var: t.Var})
			}
			term := &part.Terms[len(part.Terms)-1]
			term.Entries = append(term.Entries, moved)
		}
	}
	return parts, rows, false
}

// restore puts the parts of each split block together.
func (r reduction) restore(parts []mat.Symmetric) []mat.Symmetric {
	if r.splits == nil || parts == nil {
		return parts
	}
	var blocks []mat.Symmetric
	for i := range r.splits {
		s := &r.splits[i]
		blocks = append(blocks, cut(&parts, s.block-len(blocks))...)
		blocks = append(blocks, directSum{s, cut(&parts, s.parts)})
	}
	return append(blocks, parts...)
}

// A directSum presents the parts of a split block as one matrix.
type directSum struct {
	*split
	matrices []mat.Symmetric
}

func (d directSum) Dims() (r, c int)  { return d.size, d.size }
func (d directSum) SymmetricDim() int { return d.size }
func (d directSum) T() mat.Matrix     { return d }

func (d directSum) At(i, j int) float64 {
	if uint(i) >= uint(d.size) || uint(j) >= uint(d.size) {
		panic(mat.ErrIndexOutOfRange) // As mat.Matrix specifies.
	}
	compare := func(r splitRow, row int) int { return int(r.row) - row }
	a, foundA := slices.BinarySearchFunc(d.rows, i, compare)
	b, foundB := slices.BinarySearchFunc(d.rows, j, compare)
	if !foundA || !foundB || d.rows[a].part != d.rows[b].part {
		return 0
	}
	return d.matrices[d.rows[a].part].At(int(d.rows[a].index), int(d.rows[b].index))
}
