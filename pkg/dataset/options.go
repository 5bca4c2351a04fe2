package dataset

import (
	"cmp"
	"math"

	"github.com/optcert/optcert/internal/fault"
)

// Header says whether a text file names its columns.
type Header string

// The choices of Header.
const (
	HeaderAuto Header = ""    // Decide from the content.
	HeaderYes  Header = "yes" // The first line as wide as the data holds names, even if they are numbers.
	HeaderNo   Header = "no"  // A first row such as 0,1,2 is data.
)

// Decimal is the decimal mark of a text file.
type Decimal string

// The choices of Decimal.
const (
	DecimalAuto  Decimal = ""      // Decide from the content.
	DecimalPoint Decimal = "point" // 0.5
	DecimalComma Decimal = "comma" // 0,5
)

// Options select part of a file, settle what is ambiguous, and prepare the
// features. The zero value reads all of the file as it is.
type Options struct {
	// Array names the array to read from a .npz file that has several.
	Array string
	// Columns lists the columns to read, in order: names, numbers from 1, or
	// ranges such as "2-5" and "2-". The others may hold anything.
	Columns []string
	// Drop lists columns to leave out, in the same way.
	Drop []string
	// First, if positive, reads only that many samples from the top.
	First   int
	Header  Header
	Decimal Decimal
	// SkipMissing then leaves out each sample that lacks a finite feature or label.
	SkipMissing bool

	// Label lists the columns that are to be predicted, as Columns does, or names
	// an array of a .npz file. They are never features.
	Label []string
	// Labels is a file with the labels, one sample a row. Label then picks from that file.
	Labels string
	// Classes says that the label is one column of classes, whole numbers or words.
	// Each class becomes an output that is 1 for its samples and 0 for the others.
	// If no label is named, it is found as by [ReadLabelled].
	Classes bool

	// DivideBy, unless it is 0, divides every feature.
	DivideBy float64
	// Standardize gives each feature that is not constant mean 0 and variance 1.
	Standardize bool
	// Intercept then adds a last column of ones.
	Intercept bool

	// RoomForCopy refuses an array before it is read, if a float64 copy of its
	// features, such as a decomposition works on, would not fit beside it.
	RoomForCopy bool
	// Threads, if positive, limits the threads that read.
	Threads int
}

func (o Options) validate() error {
	switch {
	case o.Header != HeaderAuto && o.Header != HeaderYes && o.Header != HeaderNo:
		return fault.Input("header is %q; it must be yes or no", o.Header)
	case o.Decimal != DecimalAuto && o.Decimal != DecimalPoint && o.Decimal != DecimalComma:
		return fault.Input("decimal mark is %q; it must be point or comma", o.Decimal)
	case o.First < 0:
		return fault.Input("the number of samples to keep is %d; it must be positive", o.First)
	case !(o.DivideBy >= 0) || math.IsInf(o.DivideBy, 0):
		return fault.Input("--divide-by is %v; it must be positive and finite", o.DivideBy)
	case o.Standardize && o.divides():
		return fault.Input("--divide-by cannot be given with --standardize, which sets the scale")
	}
	return nil
}

func (o Options) divides() bool { return o.DivideBy != 0 && o.DivideBy != 1 }

func (o Options) rescales() bool { return o.Standardize || o.divides() }

func (o Options) namesLabel() bool { return len(o.Label) > 0 || o.Labels != "" }

// first returns how many of so many samples are read.
func (o Options) first(samples int) int { return min(samples, cmp.Or(o.First, samples)) }
