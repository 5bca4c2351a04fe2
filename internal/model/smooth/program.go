package smooth

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dd"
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

// around can hold the weights fixed, for a slack so thin that rounding them would use it up.
func (l *lifted) around(at point, fixedWeights bool) (*program, error) {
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
	for i := 0; i < len(at.weights) && !fixedWeights; i++ {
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

// limit is the inequality room + slopes·x ≥ 0.
type limit struct {
	room   float64
	slopes []float64
}

// slopes returns a linear function's value on each move.
func (g *program) slopes(of func(move, image dd.Matrix, weights dd.Vector) dd.Float) []float64 {
	n, slopes := g.order, make([]float64, len(g.moves))
	for v, move := range g.moves {
		slopes[v] = of(dd.Matrix{Rows: n, Cols: n, Data: move[:n*n]}, dd.Matrix{Rows: n + 1, Cols: n + 1, Data: g.images[v]}, move[n*n:]).Hi
	}
	return slopes
}

// shrinkage is how much each move takes from the slack's trace.
func (g *program) shrinkage() []float64 {
	return g.slopes(func(_, image dd.Matrix, _ dd.Vector) (sum dd.Float) {
		for i := range image.Rows {
			sum = sum.Sub(image.At(i, i))
		}
		return sum
	})
}

// problem states the inequality, the signs of the weights and further limits, and
// lets the slack's trace grow by the given factor at most.
func (g *program) problem(cost []float64, growth float64, limits ...limit) *sdp.Problem {
	n, signs := g.order+1, g.signs()
	limits = append(limits, limit{(growth - 1) * float64(n), g.shrinkage()})
	for i := range signs.Rows {
		sign := signs.Row(i)
		limits = append(limits, limit{sign.Dot(g.origin.weights).Hi, g.slopes(func(_, _ dd.Matrix, weights dd.Vector) dd.Float { return sign.Dot(weights) })})
	}
	// The trace bounds |x|, so some limits cannot bind. Their tiny slopes would only mislead a solver's scaling.
	limits = slices.DeleteFunc(limits, func(l limit) bool { return l.room >= 2*growth*float64(n)*floats.Norm(l.slopes, 2) })
	matrix, linear := sdp.Block{Size: n, Constant: minusIdentity(n)}, sdp.Block{Size: len(limits), Diagonal: true}
	for v, image := range g.images {
		term := sdp.Term{Var: v}
		for i := range n {
			for j := range i + 1 {
				term.Entries = append(term.Entries, sdp.Entry{Row: j, Col: i, Value: image[i*n+j].Hi})
			}
		}
		matrix.Terms, linear.Terms = append(matrix.Terms, term), append(linear.Terms, sdp.Term{Var: v})
	}
	for i, l := range limits {
		scale := max(l.room, floats.Norm(l.slopes, math.Inf(1)))
		linear.Constant = append(linear.Constant, sdp.Entry{Row: i, Col: i, Value: -l.room / scale})
		for v, x := range l.slopes {
			linear.Terms[v].Entries = append(linear.Terms[v].Entries, sdp.Entry{Row: i, Col: i, Value: x / scale})
		}
	}
	p := &sdp.Problem{C: slices.Clone(cost), Blocks: []sdp.Block{matrix, linear}}
	if size := floats.Norm(cost, math.Inf(1)); size > 0 {
		floats.Scale(1/size, p.C)
	}
	return p
}

func minusIdentity(n int) []sdp.Entry {
	entries := make([]sdp.Entry, n)
	for i := range entries {
		entries[i] = sdp.Entry{Row: i, Col: i, Value: -1}
	}
	return entries
}

func solve(ctx context.Context, p *sdp.Problem, o model.Options) ([]float64, error) {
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
func (l *lifted) widest(ctx context.Context, at point, fixedWeights bool, o model.Options) (point, error) {
	g, err := l.around(at, fixedWeights)
	if err != nil {
		return point{}, err
	}
	p := g.problem(make([]float64, len(g.moves)), 2)
	p.Blocks[0].Terms = append(p.Blocks[0].Terms, sdp.Term{Var: len(p.C), Entries: minusIdentity(g.order + 1)})
	p.C = append(p.C, -1)
	x, err := solve(ctx, p, o)
	if err != nil {
		return point{}, err
	}
	solution := g.moved(x, 1)
	if _, ok := l.factor(solution); !ok && !fixedWeights {
		return l.widest(ctx, at, true, o)
	}
	return solution, nil
}
