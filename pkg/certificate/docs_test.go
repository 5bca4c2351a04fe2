package certificate

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestDocumentedCertificatesAreValidAndNearlyTight(t *testing.T) {
	page, err := os.ReadFile("../../docs/certificates.md")
	if err != nil {
		t.Fatal(err)
	}
	files := regexp.MustCompile("(?s)```json(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(files) < 2 {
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
