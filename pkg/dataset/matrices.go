package dataset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
)

// maxJSONBytes is the largest file of named matrices.
const maxJSONBytes = 64 << 20

// ReadMatrices reads a JSON object of named matrices, such as
//
//	{"A": [[1, 0.9], [0, 0.9]], "B": [-1, -1], "R": 2}
//
// A matrix is a list of rows, a flat list is a column, and a number is 1×1.
//
// The result holds those of the given names that the file has, in any letter
// case, so the caller checks for the ones it needs. Another key is an error,
// since it may be misspelt, unless its value is text, such as a description.
// Without names, the result holds every matrix under its own key.
func ReadMatrices(path string, names ...string) (map[string]*mat.Dense, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, inFile(path, err)
	}
	defer f.Close()
	matrices, err := decodeMatrices(f, names)
	if err != nil {
		return nil, inFile(path, err)
	}
	return matrices, nil
}

func decodeMatrices(r io.Reader, names []string) (map[string]*mat.Dense, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxJSONBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxJSONBytes {
		return nil, fault.Input("the file is larger than the limit of %d bytes", maxJSONBytes)
	}
	// The decoder copies the text, and holds each number as a string in an interface in a list that grows.
	if err := memory.Budget(0).Afford(float64(len(data)/2+16*bytes.Count(data, []byte(","))), "the matrices"); err != nil {
		return nil, err
	}
	lineAt := func(offset int64) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return nil, fault.Input("line %d is not valid JSON: %w", lineAt(syntax.Offset), syntax)
	}

	// Keys are read one by one, because a map would hide a repeated one.
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil, fault.Input("the file must hold one JSON object, with the keys %s", cmp.Or(strings.Join(names, ", "), "that name its matrices"))
	}
	matrices := map[string]*mat.Dense{}
	for dec.More() {
		token, _ := dec.Token() // The syntax has been checked.
		key, _ := token.(string)
		offset := dec.InputOffset()
		var value any
		if err := dec.Decode(&value); err != nil {
			return nil, err
		}
		known := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
		name := key
		switch {
		case known >= 0:
			name = names[known]
		case isDescription(value):
			continue
		case len(names) > 0:
			return nil, fault.Input("line %d: key %s is unknown; the keys are %s", lineAt(offset), quote(key), strings.Join(names, ", "))
		}
		if matrices[name] != nil {
			return nil, fault.Input("line %d: matrix %s is given twice", lineAt(offset), name)
		}
		if matrices[name], err = toMatrix(value); err != nil {
			return nil, fault.Input("line %d: matrix %s: %w", lineAt(offset), name, err)
		}
	}
	return matrices, nil
}

// isDescription reports whether a value is null or text, which R writes as a list of one.
func isDescription(value any) bool {
	list := toList(value)
	if len(list) != 1 {
		return false
	}
	_, isText := list[0].(string)
	return isText || value == nil
}

func toMatrix(value any) (*mat.Dense, error) {
	rows := toList(value)
	if len(rows) == 0 || len(toList(rows[0])) == 0 {
		return nil, errors.New("it is empty")
	}
	cols := len(toList(rows[0]))
	var values []float64
	for i, row := range rows {
		entries := toList(row)
		if len(entries) != cols {
			return nil, fault.Input("row %d has %d values, but row 1 has %d", i+1, len(entries), cols)
		}
		for j, entry := range entries {
			number, _ := entry.(json.Number)
			v, ok := parsePlain(string(number))
			if !ok {
				text, _ := json.Marshal(entry)
				return nil, fault.Input("row %d, column %d is %.60s; it must be a finite number, without quotes", i+1, j+1, text)
			}
			values = append(values, v)
		}
	}
	return mat.NewDense(len(rows), cols, values), nil
}

func toList(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}
