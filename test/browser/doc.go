// Package browser tests the notebooks in real JupyterLab, in headless Chromium.
// It is a module of its own, so that optcert's tests need neither.
//
//	go test -C test/browser -v
package browser
