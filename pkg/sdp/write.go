package sdp

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/numeric/kernel"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/safefile"
)

// WriteFile writes p to path as [Write] does, gzipped if the path ends in .gz.
// A failure leaves an existing file whole.
func WriteFile(path string, p *Problem) error {
	return safefile.Write(path, func(w io.Writer) error {
		if !strings.HasSuffix(path, ".gz") {
			return Write(w, p)
		}
		zipped := gzip.NewWriter(w)
		return errors.Join(Write(zipped, p), zipped.Close())
	})
}

// Write writes p in SDPA's sparse format: upper triangles, in order, with
// repeated entries added up, and digits enough to read each number back exactly.
func Write(w io.Writer, p *Problem) error {
	if err := p.Validate(); err != nil {
		return err
	}
	if len(p.Blocks) == 0 {
		return fault.Input("the problem has no blocks; an SDPA file needs at least one")
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%d\n%d\n", len(p.C), len(p.Blocks))
	sizes := make([]int, len(p.Blocks))
	for k, b := range p.Blocks {
		if sizes[k] = b.Size; b.Diagonal {
			sizes[k] = -b.Size
		}
	}
	fmt.Fprintln(out, strings.Trim(fmt.Sprint(sizes), "[]"))
	fmt.Fprintln(out, strings.Trim(fmt.Sprint(p.C), "[]"))
	for _, r := range records(p) {
		fmt.Fprintln(out, r.matrix, r.block+1, r.row+1, r.col+1, r.value)
	}
	return out.Flush()
}

// records lists the entries as a file holds them. There is at least one.
func records(p *Problem) []record {
	var all []record
	add := func(matrix, block int, entries []Entry) {
		for _, e := range entries {
			all = append(all, record{int32(block), int32(matrix), int32(min(e.Row, e.Col)), int32(max(e.Row, e.Col)), 0, e.Value})
		}
	}
	for k, b := range p.Blocks {
		add(0, k, b.Constant)
		for _, t := range b.Terms {
			add(t.Var+1, k, t.Entries)
		}
	}
	compare := func(a, b record) int {
		return int(cmp.Or(a.matrix-b.matrix, a.block-b.block, a.row-b.row, a.col-b.col))
	}
	slices.SortStableFunc(all, compare)
	if all = kernel.SumRepeats(all, compare, func(r *record) *float64 { return &r.value }); len(all) == 0 {
		return []record{{}}
	}
	return all
}
