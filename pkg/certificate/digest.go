package certificate

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"reflect"
)

var errMissingData = fmt.Errorf("%w without its data, which it names by a hash and does not hold", ErrData)

// Digest names data without holding it.
type Digest struct {
	Rows    int `json:"rows"`
	Columns int `json:"columns"`
	// SHA256 is in lower-case hexadecimal. It is the hash of the numbers of rows, columns
	// and outputs, and then of the entries by rows, each as a little-endian binary64 with +0 for −0.
	SHA256 string `json:"sha256"`
}

// digestOf needs at least one row.
func digestOf(data [][]float64, outputs float64) *Digest {
	hash := sha256.New()
	var bytes []byte
	write := func(values ...float64) {
		bytes = bytes[:0]
		for _, x := range values {
			if x == 0 {
				x = 0 // It may have been −0.
			}
			bytes = binary.LittleEndian.AppendUint64(bytes, math.Float64bits(x))
		}
		hash.Write(bytes)
	}
	write(float64(len(data)), float64(len(data[0])), outputs)
	for _, row := range data {
		write(row...)
	}
	return &Digest{Rows: len(data), Columns: len(data[0]), SHA256: hex.EncodeToString(hash.Sum(nil))}
}

// named is p with a digest of its data, if it has data.
func (p Problem) named() Problem {
	if p.Digest == nil && len(p.Data) > 0 {
		p.Digest = digestOf(p.Data, p.Outputs)
	}
	return p
}

// Matrix is the part of Gonum's mat.Matrix that [Certificate.SetData] needs.
type Matrix interface {
	Dims() (rows, cols int)
	At(i, j int) float64
}

// SetData gives a certificate the data that it names, so that it can be checked. X is
// the matrix that the proof was made for, after any scaling and choice of columns.
// For any other matrix, the error wraps [ErrData] and c is unchanged.
func (c *Certificate) SetData(x Matrix) error {
	if v := reflect.ValueOf(x); c == nil || x == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return fmt.Errorf("%w: the certificate or its data is nil", ErrData)
	}
	p := c.Problem.named()
	if p.Digest == nil {
		return fmt.Errorf("%w against data: it names none, and is only about the loss that it states", ErrData)
	}
	rows, cols := x.Dims()
	if rows != p.Digest.Rows || cols != p.Digest.Columns {
		return p.otherShape(rows, cols)
	}
	p.Data = make([][]float64, rows)
	for i := range p.Data {
		p.Data[i] = make([]float64, cols)
		for j := range cols {
			p.Data[i][j] = x.At(i, j)
		}
	}
	if err := p.matchDigest(); err != nil {
		return err
	}
	c.Problem = p
	return nil
}

// matchDigest checks that the data which p names, if any, is the data that it holds.
func (p *Problem) matchDigest() error {
	if p.Digest == nil {
		return nil
	}
	if len(p.Data) == 0 {
		return errMissingData
	}
	switch held := digestOf(p.Data, p.Outputs); {
	case held.Rows != p.Digest.Rows || held.Columns != p.Digest.Columns:
		return p.otherShape(held.Rows, held.Columns)
	case held.SHA256 != p.Digest.SHA256:
		return fmt.Errorf("%w: it is about other data of the same shape, so a value, the order or the scaling differs", ErrData)
	}
	return nil
}

func (p *Problem) otherShape(rows, cols int) error {
	return fmt.Errorf("%w: it is about data of %d rows and %d columns, and this has %d and %d", ErrData, p.Digest.Rows, p.Digest.Columns, rows, cols)
}
