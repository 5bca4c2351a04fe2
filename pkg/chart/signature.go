package chart

import (
	"bytes"
	"slices"
)

// pngHeader is the length of a PNG's signature and its first chunk, IHDR.
const pngHeader = 8 + 25

// pngMark is a text chunk that names the software: its length, type, content and CRC.
const pngMark = "\x00\x00\x00\x10tEXtSoftware\x00optcert\xe2\x6e\x31\xab"

func marked(png []byte) []byte {
	return slices.Concat(png[:pngHeader], []byte(pngMark), png[pngHeader:])
}

// Drew reports whether a file's content is a PNG from [Picture.Render].
func Drew(content []byte) bool {
	return len(content) > pngHeader && bytes.HasPrefix(content[pngHeader:], []byte(pngMark))
}
