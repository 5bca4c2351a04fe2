package model

// OutOfReach is a reason, other than size, why there is no proof. It matches [ErrOutOfReach].
type OutOfReach string

func (e OutOfReach) Error() string { return string(e) }
func (OutOfReach) Unwrap() error   { return ErrOutOfReach }
