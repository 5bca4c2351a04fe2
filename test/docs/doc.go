// Package docs tests the Go snippets and the links of the README and the manual.
// Their shell lines are run by the tests of cmd/optcert.
package docs
