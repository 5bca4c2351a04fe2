package certify_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

// smallProblems has one problem for each way to a proof.
func smallProblems(t *testing.T) map[string]certify.Problem {
	t.Helper()
	data, err := certify.Data(t.Context(), mat.NewDense(5, 3, []float64{1, 0.5, 1.5, -1, 0.25, -0.75, 0.5, -0.5, 0, 2, 1, 3, -0.5, 1, 0.5}))
	if err != nil {
		t.Fatal(err)
	}
	class, err := certify.Smooth(1, 10)
	if err != nil {
		t.Fatal(err)
	}
	modes, o := spectrum(t, []float64{4, 0.5}, []float64{1, 3}, 50), control.Nesterov(0.05, 0.5)
	return map[string]certify.Problem{
		"spectrum":           {Optimizer: o, Loss: modes, Batch: 5, LabelNoise: 1},
		"uncertain spectrum": {Optimizer: o, Loss: modes, Batch: 5, LabelNoise: 1, Delta1: 0.1, Delta2: 0.01},
		"data":               {Optimizer: o, Loss: data, Batch: 2, LabelNoise: 1},
		"uncertain data":     {Optimizer: control.GD(0.05), Loss: data, Batch: 2, LabelNoise: 1, Delta1: 0.1},
		"class":              {Optimizer: o, Loss: class, Sensitivity: true},
	}
}

// fuse is a context that is cancelled once it has been asked a number of times.
type fuse struct {
	context.Context
	cancel context.CancelFunc
	left   atomic.Int64
}

func (f *fuse) burn() {
	if f.left.Add(-1) < 0 {
		f.cancel()
	}
}

func (f *fuse) Err() error            { f.burn(); return f.Context.Err() }
func (f *fuse) Done() <-chan struct{} { f.burn(); return f.Context.Done() }

func TestCancellingNeverChangesAnAnswer(t *testing.T) {
	s := certify.Settings{Tol: 0.1, Threads: 1}
	questions := map[string]func(context.Context, certify.Problem) (any, error){
		"Rate":  func(ctx context.Context, p certify.Problem) (any, error) { return certify.Rate(ctx, p, s) },
		"Tune":  func(ctx context.Context, p certify.Problem) (any, error) { return certify.Tune(ctx, p, s) },
		"MaxLR": func(ctx context.Context, p certify.Problem) (any, error) { return certify.MaxLR(ctx, p, s) },
		"Design": func(ctx context.Context, p certify.Problem) (any, error) {
			return certify.Design(ctx, p, p.LabelNoise/100, s)
		},
	}
	for name, p := range smallProblems(t) {
		for question, ask := range questions {
			if question == "Design" && name != "spectrum" { // The others take long, and share its code.
				continue
			}
			run := func(after int64) (answer string, asked int64, err error) {
				f := &fuse{}
				f.Context, f.cancel = context.WithCancel(t.Context())
				defer f.cancel()
				f.left.Store(after)
				got, err := ask(f, p)
				if err == nil {
					answer = fmt.Sprint(got)
				}
				return answer, after - f.left.Load(), err
			}
			want, total, err := run(1 << 60)
			if err != nil {
				t.Fatal(err)
			}
			for step := int64(1); step <= total; step += 1 + step*300/int64(*campaignSize) {
				for _, after := range []int64{step - 1, total - step} {
					if got, _, err := run(after); got != want && !errors.Is(err, context.Canceled) {
						t.Fatalf("%s on %s, cancelled at %d of %d, gave error %v and\n%s\nnot\n%s", question, name, after, total, err, got, want)
					}
				}
			}
		}
	}
}

func TestEditingAResultLeavesTheLossAlone(t *testing.T) {
	for name, p := range smallProblems(t) {
		first := rate(t, p, certify.Settings{})
		stated := first.Certificate.Problem
		want := fmt.Sprint(first, stated.Optimizer, stated.Eigenvalues, stated.Counts, stated.Data, stated.Subspace)
		for _, lists := range [][][]float64{stated.Data, stated.Subspace, stated.Optimizer.A, {stated.Eigenvalues, stated.Counts, first.Witness.Eigenvalues}} {
			for _, list := range lists {
				clear(list)
			}
		}
		second := rate(t, p, certify.Settings{})
		if second.Status != certify.Certified {
			t.Fatalf("%s: %s", name, second)
		}
		stated = second.Certificate.Problem
		if got := fmt.Sprint(second, stated.Optimizer, stated.Eigenvalues, stated.Counts, stated.Data, stated.Subspace); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
}
