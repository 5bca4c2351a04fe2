//go:build !unix

package main

import "syscall"

// ownGroup is never reached here, where GoNB does not run.
func ownGroup() *syscall.SysProcAttr { return nil }
