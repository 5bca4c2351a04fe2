// Package notebook shows optcert's results in GoNB notebooks, and as text
// everywhere else.
//
// [Show] displays any result, [Progress] makes a bar that updates in place, and
// [Explore] redraws a result while sliders are dragged.
//
// GoNB compiles each cell to a program of its own. Declarations carry over to
// the next cell, but values do not: the initializer of every package-level
// variable runs again. [Kept] therefore saves a costly result on disk, for the
// next cell that makes the same call. [Context] ends work when the kernel is
// interrupted, and [Must] ends the cell on an error.
//
// Outputs are static HTML, LaTeX and PNG, so that they survive in untrusted
// notebooks and in exports. Text from a result is never read as markup.
package notebook
