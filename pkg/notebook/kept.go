package notebook

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"time"

	"github.com/optcert/optcert/internal/host/store"
)

// Kept returns f with a memory that outlasts the cell:
//
//	grid, err := notebook.Kept(certify.Sweep)(ctx, problem, settings, axis)
//
// f is a function of optcert whose last result is an error. A saved result is
// returned only for the same function, the same arguments down to the last bit,
// the same contents of a file that an argument names, and the same source code,
// dependencies and compiler. The context and progress callbacks do not count.
// Errors and interrupted calls are not saved.
//
// Where that cannot be promised, f simply runs, and a line on standard error
// says why: the function or an argument's methods are not optcert's, an argument
// holds a function, or the result would not come back whole.
//
// Outside a notebook, where a variable does the job, Kept returns f.
func Kept[F any](f F) F {
	folder := cellFolder()
	if folder == "" {
		return f
	}
	return keep(f, memory{version: cell(folder).version, warn: report})
}

// cellFolder is where GoNB built this program, or "" if it did not.
func cellFolder() string {
	folder := os.Getenv("GONB_TMP_DIR")
	program, _ := os.Executable()
	want, err1 := os.Stat(folder)
	got, err2 := os.Stat(filepath.Dir(program))
	if err1 != nil || err2 != nil || !os.SameFile(want, got) {
		return ""
	}
	return folder
}

// memory saves the results of calls.
type memory struct {
	// version identifies the code of the packages, with all that they import.
	version func(packages []string) (string, error)
	warn    func(error)
}

// maxAge is how long a result is kept. Each change of the code strands all of them.
const maxAge = 30 * 24 * time.Hour

// record is a saved result.
type record struct {
	// Value is a struct of the function's results, in encoding/gob.
	Value []byte
	// Digest is that of the results as they were computed. It shows whatever gob dropped.
	Digest string
}

func keep[F any](f F, m memory) F {
	function := reflect.ValueOf(f)
	if function.Kind() != reflect.Func || function.IsNil() {
		m.warn(fmt.Errorf("Kept takes a function, such as certify.Sweep, not a %T", f))
		return f
	}
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		return m.call(function, args)
	}).Interface().(F)
}

func (m memory) call(function reflect.Value, args []reflect.Value) []reflect.Value {
	t, name := function.Type(), runtime.FuncForPC(function.Pointer()).Name()
	run := function.Call
	if t.IsVariadic() {
		run = function.CallSlice
	}
	warn := func(err error) {
		m.warn(fmt.Errorf("the result of %s is not kept: %w", name[strings.LastIndex(name, "/")+1:], err))
	}
	folder, err := store.UserCache("cells")
	if err != nil {
		warn(err)
		return run(args)
	}
	inputs, key, err := m.key(name, t, args)
	if err != nil {
		warn(err)
		return run(args)
	}
	saved := store.Store(folder)
	if results, err := load(saved, key, t); err == nil {
		return results
	}
	results := run(args)
	if !results[len(results)-1].IsNil() || interrupted(args) {
		return results
	}
	if after, _, _ := digestInputs(args); after != inputs {
		warn(errors.New("an input changed during the call"))
	} else if err := save(saved, key, t, results); err != nil {
		warn(err)
	}
	prune(folder)
	return results
}

// key returns the digest of the arguments, and the key of the whole call.
func (m memory) key(name string, t reflect.Type, args []reflect.Value) (inputs, key string, err error) {
	// A closure or a bound method has state that its name does not show. Its name has a second dot.
	slash := strings.LastIndex(name, "/") + 1
	pkg, function, _ := strings.Cut(name[slash:], ".")
	if !ours(name) || strings.ContainsAny(function, ".[") || t.NumOut() < 2 || t.Out(t.NumOut()-1) != reflect.TypeFor[error]() {
		return "", "", errors.New("Kept takes a named function of optcert that returns a result and an error")
	}
	inputs, packages, err := digestInputs(args)
	if err != nil {
		return "", "", err
	}
	version, err := m.version(append(packages, name[:slash]+pkg))
	return inputs, strings.Join([]string{name, inputs, version}, "\n"), err
}

func interrupted(args []reflect.Value) bool {
	for _, arg := range args {
		if ctx, ok := arg.Interface().(context.Context); ok && ctx.Err() != nil {
			return true
		}
	}
	return false
}

// tuple returns a new struct with a field for each result of t but the error.
func tuple(t reflect.Type) reflect.Value {
	fields := make([]reflect.StructField, t.NumOut()-1)
	for i := range fields {
		fields[i] = reflect.StructField{Name: fmt.Sprint("R", i), Type: t.Out(i)}
	}
	return reflect.New(reflect.StructOf(fields)).Elem()
}

func save(s store.Store, key string, t reflect.Type, results []reflect.Value) error {
	value := tuple(t)
	for i := range value.NumField() {
		value.Field(i).Set(results[i])
	}
	var encoded bytes.Buffer
	digest, err := digestResult(value)
	if err == nil {
		err = gob.NewEncoder(&encoded).EncodeValue(value)
	}
	if err != nil {
		return fmt.Errorf("it is not plain data: %w", err)
	}
	r := record{Value: encoded.Bytes(), Digest: digest}
	if _, err := r.results(t); err != nil {
		return err
	}
	return s.Put(key, r)
}

func load(s store.Store, key string, t reflect.Type) ([]reflect.Value, error) {
	r, err := store.Get[record](s, key)
	if err != nil {
		return nil, err
	}
	return r.results(t)
}

// results decodes the record as what a function of type t returns.
func (r record) results(t reflect.Type) ([]reflect.Value, error) {
	value := tuple(t)
	if err := gob.NewDecoder(bytes.NewReader(r.Value)).DecodeValue(value); err != nil {
		return nil, err
	}
	if digest, err := digestResult(value); err != nil || digest != r.Digest {
		return nil, errors.New("it would not come back whole")
	}
	var results []reflect.Value
	for i := range value.NumField() {
		results = append(results, value.Field(i))
	}
	return append(results, reflect.Zero(reflect.TypeFor[error]())), nil
}

// prune removes old results. One that it fails to remove does no harm.
func prune(folder string) {
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > maxAge {
			_ = os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}
