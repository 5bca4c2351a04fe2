// Package chart draws figures in one shared style, as PNG, SVG or PDF.
//
// A [Picture] is plain data: a grid of panels, each a list of marks in data
// coordinates. It holds no closures, interfaces or hidden fields, so
// encoding/gob stores it whole. Drawing never changes it, and any number of
// goroutines may draw at once.
//
// Lengths are in points (1/72 inch). The caller sizes the data area of a panel,
// and the picture grows to hold the labels, legends and colour bar, none of
// which ever covers data.
//
// Text is Unicode, with "\n" between lines, x^{a} for a superscript and x_{a}
// for a subscript. It is drawn as outlines of DejaVu Sans, so it looks the same
// in every format and viewer.
//
// A value that cannot be placed (NaN, an infinity, or one that is not positive
// on a log axis) breaks a line and masks a heatmap cell. Empty and constant data
// draw. Slices of unequal length are an error.
//
// The package draws on the canvases of gonum/plot. It lays out its own axes,
// because importing gonum/plot's root package parses twelve fonts at start-up.
package chart
