// Package loopplot draws an optimizer as a feedback controller.
package loopplot
