//go:build nomosek

package mosektest

const canLoad = false
