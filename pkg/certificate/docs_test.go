package certificate

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestDocumentedCertificatesAreValidAndNearlyTight(t *testing.T) {
	var pages []byte
	for _, name := range []string{"certificates.md", "certificates-data.md"} {
		page, err := os.ReadFile("../../docs/internals/" + name)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, page...)
	}
	files := regexp.MustCompile("(?s)```json(.*?)```").FindAllStringSubmatch(string(pages), -1)
	if len(files) < 3 {
		t.Fatalf("found %d certificates", len(files))
	}
	for _, file := range files {
		c, err := Read(strings.NewReader(file[1]))
		if err != nil || !accepts(t, c) {
			t.Fatalf("not valid (%v): %s", err, file[1])
		}
		if c.Gap *= 1.1; accepts(t, c) {
			t.Errorf("also valid with the gap %v: %s", c.Gap, file[1])
		}
	}
}
