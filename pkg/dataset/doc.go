// Package dataset reads spectra, data matrices and labelled data as NumPy,
// pandas, R, MATLAB and spreadsheets save them.
//
// One reader serves [ReadMatrix], [ReadSpectrum] and [ReadLabelled]. It takes
// delimited text, .npy and IDX, each plain or compressed with gzip, and tells
// them apart by content. A row is a sample, or an eigenvalue. Values are never
// rescaled, and all are finite.
//
// What the reader leaves out, such as a title or pandas' row labels, it lists
// in the result's Notes. What is ambiguous is an error that names the line, the
// cause and the flag that settles it; each flag is a field of [Options].
//
// [ReadPlant], [ReadSystem] and [ReadMatrices] read small named matrices from JSON.
package dataset
