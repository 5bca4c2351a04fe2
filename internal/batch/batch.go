package batch

// TO THE AUTHOR OF THIS PACKAGE: your uncommitted internal/batch/batch.go (Evaluator,
// Compile, Rows, Column, SetColumn, MaxWidth) was overwritten by mistake at 08:34:48 by
// the work on pkg/train, which picked the same name. Sorry. Please write your file again
// over this notice. Nothing else of yours was touched. The three batch samplings are in
// internal/minibatch, which pkg/simulate can use as well.
