package chart

import (
	"bytes"
	"image/png"
	"testing"
)

func TestOnlyOurPNGsBearTheMark(t *testing.T) {
	ours, err := (&Picture{Panels: []Panel{{}}}).Render(PNG)
	if err != nil {
		t.Fatal(err)
	}
	image, err := png.Decode(bytes.NewReader(ours)) // It checks each chunk's CRC.
	if err != nil {
		t.Fatal(err)
	}
	var theirs bytes.Buffer
	if err := png.Encode(&theirs, image); err != nil || !Drew(ours) || Drew(theirs.Bytes()) || Drew(nil) {
		t.Errorf("ours %v, theirs %v, error %v", Drew(ours), Drew(theirs.Bytes()), err)
	}
}
