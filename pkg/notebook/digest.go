package notebook

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"io"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
)

// ours reports whether a package or a qualified name belongs to this module.
func ours(name string) bool {
	module := strings.TrimSuffix(reflect.TypeFor[block]().PkgPath(), "pkg/notebook")
	return strings.HasPrefix(name, module)
}

// digester hashes all that can be reached from a value, hidden fields included.
type digester struct {
	hash hash.Hash
	out  *bufio.Writer
	// inputs is true for arguments, and false for results.
	inputs bool
	// path numbers the pointers that lead to the current value, so that cycles end.
	path map[pointer]int
	// packages define the methods of the values found in interfaces.
	packages []string
	err      error
}

type pointer struct {
	address uintptr
	to      reflect.Type
}

func newDigester(inputs bool) *digester {
	h := sha256.New()
	return &digester{hash: h, out: bufio.NewWriter(h), inputs: inputs, path: map[pointer]int{}}
}

// digestInputs hashes arguments, and lists the packages whose code they bring along.
func digestInputs(args []reflect.Value) (digest string, packages []string, err error) {
	d := newDigester(true)
	for _, arg := range args {
		if arg.Type() != reflect.TypeFor[context.Context]() {
			d.value(arg)
		}
	}
	return d.sum(), d.packages, d.err
}

// digestResult hashes a result. Like gob, it takes −0 for 0 and empty for nil.
func digestResult(v reflect.Value) (string, error) {
	d := newDigester(false)
	d.value(v)
	return d.sum(), d.err
}

// A hash takes every write, so the digester's writes cannot fail.
func (d *digester) sum() string {
	_ = d.out.Flush()
	return fmt.Sprintf("%x", d.hash.Sum(nil))
}

func (d *digester) word(x uint64) {
	_, _ = d.out.Write(binary.LittleEndian.AppendUint64(d.out.AvailableBuffer(), x))
}

func (d *digester) text(s string) {
	d.word(uint64(len(s)))
	_, _ = d.out.WriteString(s)
}

func (d *digester) float(x float64) {
	if x == 0 && !d.inputs {
		x = 0
	}
	d.word(math.Float64bits(x))
}

func (d *digester) flag(b bool) bool {
	if b {
		d.word(1)
	} else {
		d.word(0)
	}
	return b
}

// file hashes the contents of the file at path, if there is one.
func (d *digester) file(path string) {
	info, err := os.Stat(path)
	if !d.flag(err == nil && !info.IsDir()) {
		return
	}
	if !info.Mode().IsRegular() {
		d.err = fmt.Errorf("%s is not a regular file", path)
		return
	}
	f, err := os.Open(path)
	if err != nil {
		d.err = err
		return
	}
	defer f.Close()
	size, err := io.Copy(d.out, f)
	if d.word(uint64(size)); err != nil {
		d.err = err
	}
}

func (d *digester) value(v reflect.Value) {
	if d.err != nil {
		return
	}
	switch kind := v.Kind(); {
	case v.CanInt():
		d.word(uint64(v.Int()))
	case v.CanUint() && kind != reflect.Uintptr:
		d.word(v.Uint())
	case v.CanFloat():
		d.float(v.Float())
	case v.CanComplex():
		d.float(real(v.Complex()))
		d.float(imag(v.Complex()))
	case kind == reflect.Bool:
		d.flag(v.Bool())
	case kind == reflect.String:
		d.text(v.String())
		if d.inputs { // Any string may be a path, such as that of the labels in a reader's options.
			d.file(v.String())
		}
	case kind == reflect.Array || kind == reflect.Slice:
		d.flag(d.inputs && kind == reflect.Slice && v.IsNil())
		d.word(uint64(v.Len()))
		for i := range v.Len() {
			d.value(v.Index(i))
		}
	case kind == reflect.Map:
		d.entries(v)
	case kind == reflect.Struct:
		d.fields(v)
	case kind == reflect.Pointer:
		d.pointee(v)
	case kind == reflect.Interface:
		d.dynamic(v)
	case !d.flag(v.IsZero()):
		d.err = fmt.Errorf("it involves a %s, which cannot be compared with an earlier one", v.Type())
	}
}

func (d *digester) fields(v reflect.Value) {
	if v.Type().PkgPath() == "sync" {
		return // Locks and pools of scratch space hold no input.
	}
	t := v.Type()
	for i := range v.NumField() {
		if !d.inputs || !inert(t, t.Field(i)) {
			d.value(v.Field(i))
		}
	}
}

// inert reports whether a field cannot change an answer: it is a progress
// callback, or a cache of what the other fields determine.
func inert(t reflect.Type, field reflect.StructField) bool {
	if field.Name == "Progress" {
		return field.Type.Kind() == reflect.Func
	}
	switch t.String() {
	case "rows.Model":
		return field.Name == "moment" || field.Name == "compressed" || field.Name == "seeds"
	case "shuffled.Model":
		return field.Name == "task"
	case "train.Data":
		return field.Name == "digest"
	}
	return false
}

func (d *digester) pointee(v reflect.Value) {
	if d.flag(v.IsNil()) {
		return
	}
	p := pointer{v.Pointer(), v.Type()}
	if d.word(uint64(d.path[p])); d.path[p] > 0 {
		return
	}
	// A saved matrix loses its stride and its spare capacity, which do not matter.
	if !d.inputs && v.Type() == reflect.TypeFor[*mat.Dense]() && v.CanInterface() && !v.Interface().(*mat.Dense).IsEmpty() {
		d.value(reflect.ValueOf(mat.DenseCopyOf(v.Interface().(*mat.Dense)).RawMatrix()))
		return
	}
	d.path[p] = len(d.path) + 1
	d.value(v.Elem())
	delete(d.path, p)
}

func (d *digester) dynamic(v reflect.Value) {
	if d.flag(v.IsNil()) {
		return
	}
	t := v.Elem().Type()
	d.text(t.String())
	methods := t.NumMethod() > 0 || v.NumMethod() > 0
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	d.text(t.PkgPath())
	if methods && d.inputs {
		// Other people's methods may read anything: files, the clock, a cell's variables.
		if !ours(t.PkgPath()) && t.PkgPath() != reflect.TypeFor[mat.Dense]().PkgPath() {
			d.err = fmt.Errorf("the methods of %s are not optcert's, so a change in them would go unseen", t)
		}
		d.packages = append(d.packages, t.PkgPath())
	}
	d.value(v.Elem())
}

// entries hashes a map in the order of its entries' own digests.
func (d *digester) entries(v reflect.Value) {
	var sums []string
	for entry := v.MapRange(); entry.Next() && d.err == nil; {
		inner := newDigester(d.inputs)
		inner.path = d.path
		inner.value(entry.Key())
		inner.value(entry.Value())
		sums, d.packages, d.err = append(sums, inner.sum()), append(d.packages, inner.packages...), inner.err
	}
	slices.Sort(sums)
	d.text(strings.Join(sums, ""))
}
