package rows

import (
	"errors"
	"slices"
	"testing"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

func TestWhitenWithoutRightVectors(t *testing.T) {
	right := dense.New(2, 1)
	copy(right.Data, []float64{0.25, 0.5})
	m := &Model{cols: 2, h: dd.Vector{dd.Of(4)}, coordinates: newCoordinates(kernel.New(1), right, []int{0, 1}, 1)}
	if y, err := m.Whiten([]float64{3, 3}); err != nil || !slices.Equal(y, []float64{4.5}) {
		t.Errorf("a constant start gives %v, %v", y, err)
	}
	if _, err := m.Whiten([]float64{3, 1}); !errors.Is(err, fault.ErrInput) {
		t.Errorf("another start gives %v", err)
	}
}
