package dataset

import (
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
)

// Plant is dx/dt = Ax + Fu, with the running cost xᵀQx + uᵀRu.
type Plant struct {
	A, F, Q, R *mat.Dense
	// Sigma0 is the covariance of the initial state, or nil if the file has none.
	Sigma0 *mat.Dense
}

// ReadPlant reads the keys A, F (or B), Q, R and the optional Sigma0, as [ReadMatrices] does.
func ReadPlant(path string) (*Plant, error) {
	m, err := ReadMatrices(path, "A", "F", "B", "Q", "R", "Sigma0")
	if err != nil {
		return nil, err
	}
	if m["F"] != nil && m["B"] != nil {
		return nil, fault.Input("%s has both F and B, which are two names for the input matrix; keep one", path)
	}
	if m["F"] == nil {
		m["F"] = m["B"]
	}
	for _, key := range []string{"A", "F", "Q", "R"} {
		if m[key] == nil {
			return nil, fault.Input("%s has no matrix %s; a plant needs A, F (or B), Q and R", path, key)
		}
	}
	p := &Plant{m["A"], m["F"], m["Q"], m["R"], m["Sigma0"]}
	// MATLAB writes a row as a flat list too. With one state, F can be nothing else.
	if states, _ := p.A.Dims(); states == 1 && p.F.RawMatrix().Cols == 1 {
		p.F = mat.DenseCopyOf(p.F.T())
	}
	return p, nil
}

// System is an optimizer at learning rate 1: ξ⁺ = Aξ + B∇f(Cξ).
type System struct{ A, B, C *mat.Dense }

// ReadSystem reads the keys A, B and C, as [ReadMatrices] does. A key D, which
// state-space tools write too, must be zero.
func ReadSystem(path string) (*System, error) {
	m, err := ReadMatrices(path, "A", "B", "C", "D")
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"A", "B", "C"} {
		if m[key] == nil {
			return nil, fault.Input("%s: matrix %s is missing; a custom optimizer needs A, B and C", path, key)
		}
	}
	if d := m["D"]; d != nil && mat.Norm(d, 1) != 0 {
		return nil, fault.Input("%s: matrix D must be zero or left out, because a gradient cannot move the point where it is taken", path)
	}
	return &System{m["A"], m["B"], m["C"]}, nil
}
