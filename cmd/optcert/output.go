package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/valid"
)

// fields is a JSON object. Its values may be anything that encoding/json takes,
// Gonum matrices, which become lists of rows, and further fields. NaN and ±Inf,
// alone or in slices and matrices, become null.
type fields map[string]any

// print answers a command: with values under --json, and otherwise in words.
func (a *app) print(words string, values fields) error {
	a.answered = true
	if a.json {
		return writeJSON(a.stdout, values)
	}
	_, err := fmt.Fprintln(a.stdout, strings.TrimRight(words, "\n"))
	return err
}

func writeJSON(w io.Writer, values fields) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(encodable(values))
}

func encodable(value any) any {
	switch v := value.(type) {
	case float64:
		if !valid.Finite(v) {
			return nil
		}
	case fields:
		object := make(map[string]any, len(v))
		for key, item := range v {
			object[key] = encodable(item)
		}
		return object
	case mat.Matrix:
		r, _ := v.Dims()
		rows := make([][]float64, r)
		for i := range rows {
			rows[i] = mat.Row(nil, i, v)
		}
		return encodableList(rows)
	case []float64:
		return encodableList(v)
	case [][]float64:
		return encodableList(v)
	case []fields:
		return encodableList(v)
	}
	return value
}

func encodableList[T any](items []T) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = encodable(item)
	}
	return list
}
