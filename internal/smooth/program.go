package smooth

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/dd"
	"github.com/optcert/optcert/internal/search"
	"github.com/optcert/optcert/pkg/sdp"
)

// program is the inequality around a strict solution, in coordinates where the
// slack there is I and the variables move it in orthonormal directions. As first
// written, its margin is often below what a float64 solver can see.
type program struct {
	*lifted
	origin point
	// Each move is a change of P and then of the weights. Its image is the change of the slack.
	moves, images []dd.Vector
}

func (l *lifted) around(at point) (*program, error) {
	root, ok := l.factor(at)
	if !ok {
		return nil, errors.New("the inequality is singular to 32 digits")
	}
	n, g := l.order, &program{lifted: l, origin: at}
	basis, next := dd.NewMatrix(n+1, n+1), l.next.Clone()
	basis.SetIdentity()
	basis.DivideRight(root)
	next.DivideRight(root)
	length := n*n + len(at.weights)
	for i := range n {
		for j := range i + 1 {
			move, image := make(dd.Vector, length), dd.NewMatrix(n+1, n+1)
			move[i*n+j] = dd.Of(0.5)
			move[j*n+i] = move[j*n+i].Add(dd.Of(0.5))
			addProduct(image, l.rho.Mul(l.rho), basis.Row(i), basis.Row(j))
			addProduct(image, dd.Of(-1), next.Row(i), next.Row(j))
			g.add(move, image.Data)
		}
	}
	for i := range at.weights {
		move := make(dd.Vector, length)
		move[n*n+i] = dd.Of(1)
		image := congruence(basis, l.supply(move[n*n:])).Data
		image.Scale(dd.Of(-1))
		g.add(move, image)
	}
	return g, nil
}

// add is a step of Gram and Schmidt. It drops a move that earlier ones can make.
func (g *program) add(move, image dd.Vector) {
	before := image.Dot(image).Hi
	for i, other := range g.images {
		share := other.Dot(image).Neg()
		image.AddScaled(share, other)
		move.AddScaled(share, g.moves[i])
	}
	if after := image.Dot(image); after.Hi > 1e-48*before {
		scale := dd.Of(1).Div(after.Sqrt())
		image.Scale(scale)
		move.Scale(scale)
		g.moves, g.images = append(g.moves, move), append(g.images, image)
	}
}

// problem states the inequality and the signs of the weights, and lets the
// slack's trace grow by the given factor at most. It has no cost yet.
func (g *program) problem(growth float64) *sdp.Problem {
	n, signs := g.order+1, g.signs()
	matrix, linear := sdp.Block{Size: n, Constant: minusIdentity(n)}, sdp.Block{Size: signs.Rows + 1, Diagonal: true}
	rows := make([][]float64, linear.Size) // Each has a value per variable, and then its constant.
	for v, image := range g.images {
		term, trace := sdp.Term{Var: v}, 0.0
		for i := range n {
			trace += image[i*n+i].Hi
			for j := range i + 1 {
				term.Entries = append(term.Entries, sdp.Entry{Row: j, Col: i, Value: image[i*n+j].Hi})
			}
		}
		matrix.Terms, linear.Terms = append(matrix.Terms, term), append(linear.Terms, sdp.Term{Var: v})
		for i := range signs.Rows {
			rows[i] = append(rows[i], signs.Row(i).Dot(g.moves[v][g.order*g.order:]).Hi)
		}
		rows[signs.Rows] = append(rows[signs.Rows], -trace)
	}
	for i, row := range rows {
		room := (growth - 1) * float64(n)
		if i < signs.Rows {
			room = signs.Row(i).Dot(g.origin.weights).Hi
		}
		scale := max(room, slices.Max(row), -slices.Min(row))
		if scale == 0 { // No move changes this weight.
			room, scale = 1, 1
		}
		linear.Constant = append(linear.Constant, sdp.Entry{Row: i, Col: i, Value: -room / scale})
		for v, x := range row {
			linear.Terms[v].Entries = append(linear.Terms[v].Entries, sdp.Entry{Row: i, Col: i, Value: x / scale})
		}
	}
	return &sdp.Problem{C: make([]float64, len(g.moves)), Blocks: []sdp.Block{matrix, linear}}
}

func minusIdentity(n int) []sdp.Entry {
	entries := make([]sdp.Entry, n)
	for i := range entries {
		entries[i] = sdp.Entry{Row: i, Col: i, Value: -1}
	}
	return entries
}

func solve(ctx context.Context, p *sdp.Problem, o search.Options) ([]float64, error) {
	result, err := o.Backend.Solve(ctx, p, sdp.Settings{Threads: 1})
	if err != nil {
		return nil, err
	}
	if len(result.X) != len(p.C) || result.Status == sdp.PrimalInfeasible || result.Status == sdp.DualInfeasible {
		return nil, fmt.Errorf("the backend's status is %s", result.Status)
	}
	return result.X, nil
}

// moved returns the point at the given share of the way to x.
func (g *program) moved(x []float64, share float64) point {
	at := point{g.origin.p.Clone(), slices.Clone(g.origin.weights)}
	for v, move := range g.moves {
		at.p.Data.AddScaled(dd.Of(share*x[v]), move[:len(at.p.Data)])
		at.weights.AddScaled(dd.Of(share*x[v]), move[len(at.p.Data):])
	}
	g.round(at.weights)
	return at
}

// widest returns the backend's solution with the largest margin.
func (g *program) widest(ctx context.Context, o search.Options) (point, error) {
	p := g.problem(2)
	p.Blocks[0].Terms = append(p.Blocks[0].Terms, sdp.Term{Var: len(p.C), Entries: minusIdentity(g.order + 1)})
	p.C = append(p.C, -1)
	x, err := solve(ctx, p, o)
	if err != nil {
		return point{}, err
	}
	return g.moved(x, 1), nil
}

// lowest returns a strict solution near the one with the least bᵀPb.
func (g *program) lowest(ctx context.Context, b dd.Vector, o search.Options) (point, error) {
	p, largest := g.problem(100), 0.0
	for v, move := range g.moves {
		p.C[v] = dd.Matrix{Rows: g.order, Cols: g.order, Data: move}.Form(b).Hi
		largest = max(largest, math.Abs(p.C[v]))
	}
	for v := range p.C {
		p.C[v] /= largest
	}
	x, err := solve(ctx, p, o)
	if err != nil {
		return point{}, err
	}
	for _, share := range []float64{0.99, 0.9, 0.5} {
		at := g.moved(x, share)
		if _, ok := g.factor(at); ok {
			return at, nil
		}
	}
	return point{}, errors.New("the backend's solution is not feasible")
}
