// Package dataset reads spectra, data matrices and their labels as NumPy, SciPy,
// pandas, R, MATLAB and spreadsheets save them.
//
// One reader serves [ReadMatrix], [ReadStored], [ReadSpectrum] and [ReadLabelled].
// It takes delimited text, .npy, .npz, IDX, LIBSVM and Matrix Market, each plain
// or compressed, and tells them apart by content. A row is a sample, or an
// eigenvalue. Every value that it returns is finite.
//
// Each result has a Source, which names the columns and the label, and notes what
// was left out or changed. What is ambiguous is an error that names the line, the
// cause and the flag that settles it; each flag is a field of [Options].
//
// [ReadPlant], [ReadSystem] and [ReadMatrices] read small named matrices from JSON.
package dataset
