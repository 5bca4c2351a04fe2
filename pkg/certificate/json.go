package certificate

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// MaxFileSize is the most bytes that [Read] takes and [Write] gives.
const MaxFileSize = 1 << 30

var errFileSize = tooLarge("its file is above the limit of %d bytes", MaxFileSize)

// Write writes c as one line of JSON, from which [Read] recovers every number
// exactly. Data is named by its [Digest], and its rows are left out.
// A certificate whose subspace spells out a row all the same is refused.
func Write(w io.Writer, c *Certificate) error {
	if c == nil {
		return errors.New("there is no certificate to write")
	}
	if row := c.Problem.exposedRow(); row > 0 {
		return fmt.Errorf("the certificate's subspace would give away row %d of the data, since the rows are few; "+
			"if they may be shared, write them too with --embed-data", row)
	}
	return write(w, c)
}

// exposedRow returns a row, from 1, that a column of the subspace repeats up to its
// scale, or 0. With more rows than directions, a column describes many rows and no single one.
func (p *Problem) exposedRow() int {
	if len(p.Subspace) == 0 || len(p.Subspace[0]) < len(p.Data) || len(p.Subspace[0]) == len(p.Subspace) {
		return 0
	}
	const parallel = 0.999 // The cosine from which a row can be read off.
	for i, row := range p.Data {
		along := make([]float64, len(p.Subspace[0]))
		for j, x := range row[:min(len(row), len(p.Subspace))] {
			if len(p.Subspace[j]) == len(along) {
				floats.AddScaled(along, x, p.Subspace[j])
			}
		}
		if floats.Norm(along, math.Inf(1)) > parallel*floats.Norm(row, 2) {
			return i + 1
		}
	}
	return 0
}

// WriteWithData is [Write] with the rows of the data, so that the file stands alone.
// Whoever gets the file gets the data.
func WriteWithData(w io.Writer, c *Certificate) error {
	if c == nil || c.Problem.Noise != Rows {
		return Write(w, c)
	}
	if len(c.Problem.Data) == 0 {
		return errMissingData
	}
	return write(w, struct {
		*Certificate
		Problem wholeProblem `json:"problem"`
	}{c, wholeProblem(c.Problem.named())})
}

// wholeProblem is a Problem without its MarshalJSON.
type wholeProblem Problem

// MarshalJSON replaces the data by its digest, so that no way of saving a
// certificate gives the rows away by accident.
func (p Problem) MarshalJSON() ([]byte, error) {
	p = p.named()
	p.Data = nil
	return json.Marshal(wholeProblem(p))
}

func write(w io.Writer, certificate any) error {
	text, err := json.Marshal(certificate)
	if err != nil {
		return fmt.Errorf("cannot write the certificate: %w", err)
	}
	if len(text) >= MaxFileSize {
		return errFileSize
	}
	_, err = w.Write(append(text, '\n'))
	return err
}

// Read parses a certificate in any JSON layout. It refuses what two readers could
// understand differently: unknown, repeated, missing or differently cased keys,
// other versions, and anything after the certificate. It does not judge the
// contents; [Check] does. A file of version 1 is returned as the certificate of
// the current version that makes the same claim.
func Read(r io.Reader) (*Certificate, error) {
	limited := &io.LimitedReader{R: r, N: MaxFileSize + 1}
	buffered := bufio.NewReader(limited)
	if start, _ := buffered.Peek(3); string(start) == "\ufeff" {
		_, _ = buffered.Discard(3) // They are in the buffer.
	}
	var p parser
	decoder := json.NewDecoder(buffered)
	err := decoder.Decode(&p)
	if err == nil {
		if _, end := decoder.Token(); !errors.Is(end, io.EOF) {
			err = errors.New("more text follows the certificate")
		}
	}
	var syntax *json.SyntaxError
	switch {
	case limited.N == 0:
		return nil, errFileSize
	case errors.As(err, &syntax):
		err = fmt.Errorf("it is not JSON in UTF-8: %w at byte %d", err, syntax.Offset)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("it is empty or cut short")
	case err == nil:
		return &p.result, nil
	}
	return nil, fmt.Errorf("cannot read the certificate: %w", err)
}

// parser fills a Certificate from text that encoding/json has found well formed.
// That package's own decoding would fold the case of keys, merge repeated ones,
// pad or cut arrays, and read null as 0.
type parser struct {
	result Certificate
	rest   []byte
	keys   map[reflect.Type][]key
}

// key describes a struct's field.
type key struct {
	name     string
	optional bool
}

// UnmarshalJSON implements [json.Unmarshaler].
func (p *parser) UnmarshalJSON(text []byte) error {
	p.rest, p.keys = text, map[reflect.Type][]key{}
	err := p.value(reflect.ValueOf(&p.result).Elem())
	if err == nil {
		err = cmp.Or(checkHeader(p.result.Format, float64(p.result.Version)), p.result.checkVersion1())
		p.result.Version = Version
		return err
	}
	// Another version explains the error better than the first strange key does.
	header := struct {
		Format  string
		Version float64
	}{Format, Version}
	if json.Unmarshal(text, &header) == nil {
		if other := checkHeader(header.Format, header.Version); other != nil {
			return other
		}
	}
	return err
}

// peek returns the first byte of the next token.
func (p *parser) peek() byte {
	for p.rest[0] <= ' ' || p.rest[0] == ',' || p.rest[0] == ':' {
		p.rest = p.rest[1:]
	}
	return p.rest[0]
}

// take consumes the next token if it is the given one.
func (p *parser) take(token string) (found bool) {
	if p.peek() == token[0] {
		p.rest, found = bytes.CutPrefix(p.rest, []byte(token))
	}
	return found
}

func (p *parser) value(v reflect.Value) error {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return p.value(v.Elem())
	case reflect.Struct:
		return p.object(v)
	case reflect.Slice, reflect.Array:
		return p.list(v)
	case reflect.String:
		s, err := p.text()
		v.SetString(s)
		return err
	case reflect.Bool:
		if v.SetBool(p.take("true")); !v.Bool() && !p.take("false") {
			return errors.New("expected true or false")
		}
		return nil
	default:
		return p.number(v)
	}
}

func (p *parser) number(v reflect.Value) error {
	if first := p.peek(); first != '-' && (first < '0' || first > '9') {
		return errors.New("expected a number")
	}
	end := 0
	for c := p.rest[0]; c > ' ' && c != ',' && c != ']' && c != '}'; c = p.rest[end] {
		end++ // A number is always inside an object, so something follows it.
	}
	digits := p.rest[:end]
	p.rest = p.rest[end:]
	x, err := strconv.ParseFloat(string(digits), 64)
	switch {
	case err != nil:
		return fmt.Errorf("%.40s is beyond the range of binary64", digits)
	case v.CanFloat():
		v.SetFloat(x)
	case x == float64(int32(x)):
		v.SetInt(int64(x))
	default:
		return fmt.Errorf("%v is not a small whole number", x)
	}
	return nil
}

func (p *parser) text() (s string, err error) {
	if p.peek() != '"' {
		return "", errors.New("expected a string")
	}
	end, escaped := 1, false
	for ; p.rest[end] != '"'; end++ {
		if p.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := p.rest[:end+1]
	p.rest = p.rest[end+1:]
	if !escaped {
		return string(quoted[1:end]), nil
	}
	err = json.Unmarshal(quoted, &s)
	return s, err
}

func (p *parser) list(v reflect.Value) error {
	if !p.take("[") {
		return errors.New("expected a list")
	}
	n, room := 0, 4
	if v.Type().Elem().Kind() == reflect.Float64 { // Growing a long list would leave several times its size as garbage.
		room = 1 + bytes.Count(p.rest[:bytes.IndexByte(p.rest, ']')], []byte(","))
	}
	for ; !p.take("]"); n++ {
		if v.Kind() == reflect.Slice {
			if n == v.Cap() {
				v.Grow(room)
			}
			v.SetLen(n + 1)
		} else if n == v.Len() {
			return fmt.Errorf("expected %d entries, found more", n)
		}
		if err := p.value(v.Index(n)); err != nil {
			return fmt.Errorf("entry %d: %w", n+1, err)
		}
	}
	if n != v.Len() {
		return fmt.Errorf("expected %d entries, found %d", v.Len(), n)
	}
	return nil
}

func (p *parser) object(v reflect.Value) error {
	if !p.take("{") {
		return errors.New("expected an object")
	}
	keys, known := p.keys[v.Type()]
	if !known {
		keys = keysOf(v.Type())
		p.keys[v.Type()] = keys
	}
	var seen uint64
	for !p.take("}") {
		name, err := p.text()
		if err != nil {
			return err
		}
		i := 0
		for i < len(keys) && keys[i].name != name {
			i++
		}
		if i == len(keys) {
			return unknownKey(name, keys)
		}
		if seen&(1<<i) != 0 {
			return fmt.Errorf("key %q appears twice", name)
		}
		seen |= 1 << i
		if keys[i].optional && p.take("null") {
			continue
		}
		if err := p.value(v.Field(i)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for i, k := range keys {
		if seen&(1<<i) == 0 && !k.optional {
			return fmt.Errorf("key %q is missing", k.name)
		}
	}
	return nil
}

// keysOf reads the tags of a struct's fields. A key is optional if Write may leave it out.
func keysOf(t reflect.Type) (keys []key) {
	for i := range t.NumField() {
		name, _, optional := strings.Cut(t.Field(i).Tag.Get("json"), ",omit")
		keys = append(keys, key{name, optional})
	}
	return keys
}

func unknownKey(name string, keys []key) error {
	var names []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	return fmt.Errorf("key %.40q is unknown; the keys here are %s", name, strings.Join(names, ", "))
}
