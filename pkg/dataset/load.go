package dataset

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
)

// role is what a file is read for. It decides what can be mistaken for what.
type role int

const (
	asSamples role = iota
	asSpectrum
	asTargets
	asLabels // The targets of another file's samples, whose number is known.
)

// request is all that is asked of a file.
type request struct {
	Options
	role    role
	compact bool // Values that fit in float32 may be held so.
	// keepGaps reads an empty line among the rows as a sample that lacks its
	// values, so that the rows of two files stay side by side.
	keepGaps bool
}

// readFile loads a file, and converts its table to a result.
func readFile[T any](ctx context.Context, path string, r request, convert func(*table) (*T, error)) (*T, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, inFile(path, err)
	}
	defer f.Close()
	var whole *io.SectionReader
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		whole = io.NewSectionReader(f, 0, info.Size())
	}
	t, err := r.load(ctx, f, whole)
	if err != nil {
		return nil, inFile(path, err)
	}
	t.file = path
	converted, err := convert(t)
	if err != nil {
		return nil, inFile(path, err)
	}
	return converted, nil
}

func inFile(path string, err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fault.Input("%s: %w", path, err)
}

// load reads a stream, and returns its samples with their labels, complete and
// prepared. whole is the same content, or nil if it can be read only once.
func (r request) load(ctx context.Context, stream io.Reader, whole *io.SectionReader) (*table, error) {
	if err := r.validate(); err != nil {
		return nil, err
	}
	if r.role != asSamples && r.role != asLabels && (r.namesLabel() || r.Classes) || r.role == asSpectrum && (r.rescales() || r.Intercept) {
		return nil, fault.Input("labels and the preparation of features apply to a table of samples only")
	}
	own := r
	if r.Labels != "" {
		own.Label, own.Classes, own.keepGaps = nil, false, r.SkipMissing
	}
	in, err := open(ctx, stream, whole)
	if err != nil {
		return nil, err
	}
	t, err := own.decode(ctx, in)
	if err != nil {
		return nil, err
	}
	if err := t.checkReal(r.role); err != nil || r.role == asLabels {
		return t, err
	}
	if err := t.joinLabel(ctx, r); err != nil {
		return nil, err
	}
	if err := t.removeMissing(r.SkipMissing); err != nil {
		return nil, err
	}
	if err := t.checkLabelVaries(); err != nil {
		return nil, err
	}
	return t, t.prepare(r.Options)
}

// decode reads the chosen columns of any format.
func (r request) decode(ctx context.Context, in *input) (*table, error) {
	isArchive, isNumPy, isIDX := in.startsWith("PK\x03\x04"), in.startsWith(npyMagic), in.startsWith("\x00\x00")
	switch {
	case r.Array != "" && !isArchive:
		return nil, fault.Input("--array picks from a .npz file, and this is none")
	case isArchive:
		return r.readArchive(ctx, in)
	case isNumPy:
		return r.readArray(ctx, in, npyHeader)
	case isIDX:
		return r.readArray(ctx, in, idxHeader)
	}
	return r.readText(ctx, in)
}

// checkReal refuses imaginary parts, unless they are what rounding leaves in
// the eigenvalues of a symmetric matrix when a general routine computes them.
func (t *table) checkReal(use role) error {
	if t.label != nil {
		t.imaginary = max(t.imaginary, t.label.imaginary)
	}
	if t.imaginary == 0 {
		return nil
	}
	if use != asSpectrum {
		return fault.Input("a value has the imaginary part %.3g; data must be real", t.imaginary)
	}
	values, err := t.values()
	if err != nil {
		return err
	}
	// The error of such a routine is a modest multiple of its precision times the norm.
	const multiple = 100
	largest := floats.Norm(values, math.Inf(1))
	if !(t.imaginary <= multiple*max(t.rounding, 0x1p-53)*largest) {
		return fault.Input("an eigenvalue has the imaginary part %.3g, which is more than rounding; a Hessian is symmetric, so compute them with numpy.linalg.eigvalsh", t.imaginary)
	}
	t.note("imaginary parts up to %.3g were taken for rounding, and left out", t.imaginary)
	return nil
}

// removeMissing leaves out the samples that lack a feature or a label, or refuses the first.
func (t *table) removeMissing(skip bool) error {
	const remedy = "fill it in, or leave such rows out with --skip-missing"
	samples := t.samples()
	lacking := make([]bool, samples)
	for row, col := range t.x.nonFinite {
		if lacking[row/t.outputs] = true; !skip {
			return fault.Input("%s, column %d is NaN or infinite; %s", t.place(row/t.outputs), t.columns[col]+1, remedy)
		}
	}
	if t.label != nil {
		for row := range t.label.x.nonFinite {
			if lacking[row] = true; !skip {
				return fault.Input("the label in %s of %s is missing or not finite; %s", t.label.place(row), cmp.Or(t.label.file, "the file"), remedy)
			}
		}
	}
	first := slices.Index(lacking, true)
	if first < 0 {
		return nil
	}
	place := t.place(first)
	if t.keepSamples(func(i int) bool { return !lacking[i] }); t.samples() == 0 {
		return fault.Input("every row lacks a value; if one column is to blame, leave it out with --drop")
	}
	t.note("%d of %d rows were left out for a missing value, the first in %s", samples-t.samples(), samples, place)
	return nil
}

// prepare rescales the features, and adds the intercept.
func (t *table) prepare(o Options) (err error) {
	if t.outputs > 1 && (o.Standardize || o.Intercept) {
		return fault.Input("this is a Jacobian with %d outputs; --standardize and --intercept apply to a table of features", t.outputs)
	}
	if _, single := t.x.(*grid[float32]); single && o.rescales() {
		t.rounding += 0x1p-24
		t.note("the rescaled features were rounded to float32")
	}
	if o.divides() {
		t.x.divide(o.DivideBy)
		for row := range t.x.nonFinite {
			return fault.Input("%s overflows when it is divided by %v", t.place(row/t.outputs), o.DivideBy)
		}
		t.note("the features were divided by %v", o.DivideBy)
	}
	if o.Standardize {
		if _, wasSparse := t.x.(*sparse); wasSparse {
			t.note("the sparse data was made dense, to subtract the means")
		}
		if t.x, err = t.x.standardized(); err != nil {
			return err
		}
		t.note("the features were standardized")
	}
	if o.Intercept {
		return t.x.addOnes()
	}
	return nil
}
