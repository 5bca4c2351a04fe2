package result

import (
	"encoding/json"
	"io"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/valid"
)

// Values is a JSON object. It may hold anything that encoding/json takes, Gonum
// matrices, which become lists of rows, and further Values. NaN and ±Inf, alone
// or in slices and matrices, become null.
type Values map[string]any

// WriteJSON writes the object, indented.
func (v Values) WriteJSON(w io.Writer) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(encodable(v))
}

func encodable(value any) any {
	switch v := value.(type) {
	case float64:
		if !valid.Finite(v) {
			return nil
		}
	case Values:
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
	case []any:
		return encodableList(v)
	case []Values:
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
