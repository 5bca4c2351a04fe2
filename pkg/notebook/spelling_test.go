package notebook

import (
	"errors"
	"fmt"
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/mnist"
)

func TestEveryFlagInTheLibraryHasItsGoSpelling(t *testing.T) {
	flag, named := regexp.MustCompile(`["( ]--([a-z][a-z-]*)`), map[string]bool{}
	read := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
		for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
			if kind != token.STRING || text[0] != '"' { // Raw strings hold markup, not messages.
				continue
			}
			for _, match := range flag.FindAllStringSubmatch(text, -1) {
				named[match[1]] = true
				if spelt := inGo(text[1 : len(text)-1]); strings.Contains(spelt, "--"+match[1]) {
					t.Errorf("%s: --%s has no spelling in: %s", path, match[1], spelt)
				}
			}
		}
		return err
	}
	if err := errors.Join(filepath.WalkDir("..", read), filepath.WalkDir("../../internal", read)); err != nil {
		t.Fatal(err)
	}
	owners := map[string]any{
		"dataset.Options": dataset.Options{}, "mnist.Options": mnist.Options{},
		"certify.Settings": certify.Settings{}, "certify.LossSettings": certify.LossSettings{},
		"certificate": struct{ WriteWithData any }{certificate.WriteWithData},
		"certify":     struct{ Data any }{certify.Data}, "certify.Loss": struct{ PartOf any }{(*certify.Loss).PartOf},
	}
	for name, s := range spellings() {
		if _, ok := reflect.TypeOf(owners[s.owner]).FieldByName(s.name); !ok {
			t.Errorf("there is no %s.%s", s.owner, s.name)
		}
		if !named[name] {
			t.Errorf("no message names --%s", name)
		}
	}
}

func csvFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "--drop.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestErrorsNameGoFields(t *testing.T) {
	read := func(content string) error {
		_, err := dataset.ReadMatrix(t.Context(), csvFile(t, content), dataset.Options{})
		return err
	}
	for want, err := range map[string]error{
		`add dataset.Options{Label: []string{"y"}}`:                  read("a,b,y\n1,5,2\n3,1,4\n"),
		`with dataset.Options.SkipMissing`:                           read("a,b\n1,5\n3,\n4,2\n"),
		`dataset.Options{Drop: []string{"b", "c"}}, or`:              read("a,b,c\n1,u,v\n3,w,x\n"),
		`"use --drop b, ok"`:                                         read("a,b\n1,\"use --drop b, ok\"\n3,w\n"),
		`--drop.csv: `:                                               read(""),
		`add dataset.Options{Header: "no"} or dataset.Options{Head`:  fault.Input("add --header no or --header yes"),
		`certify.LossSettings{ZeroBelow: 1e-09} counts`:              fault.Input("--zero-below 1e-09 counts"),
		`dataset.Options.Header and dataset.Options.Decimal apply`:   fault.Input("--header and --decimal apply"),
		`my --drop flag`:                                             errors.New("my --drop flag"),
		`my --drop flag: set dataset.Options.Classes, not --unknown`: fmt.Errorf("my --drop flag: %w", fault.Input("set --classes, not --unknown")),
		`: name it with mnist.Options.Dir`:                           errors.New("no MNIST: name it with --mnist, or install Go"),
		`with certificate.WriteWithData`:                             errors.New("write them too with --embed-data"),
	} {
		if got := explain(err); !strings.Contains(got, want) {
			t.Errorf("want %s in: %s", want, got)
		}
	}
}

func TestCardsAndFiguresNameTheirColumns(t *testing.T) {
	file := Must(dataset.ReadMatrix(t.Context(), csvFile(t, "age,--drop,price\n1,5,2\n3,1,4\n2,2,7\n"), dataset.Options{Label: []string{"price"}}))
	file.Notes = []string{"--decimal comma reads it as one number"}
	problem := certify.Problem{Optimizer: control.GD(0.01), Loss: Must(certify.Data(t.Context(), file))}
	grid := Must(certify.Sweep(t.Context(), problem, certify.Settings{}, certify.LogAxis(certify.LR, 0.001, 0.01, 3)))
	for _, value := range []any{grid, Must(figures.SweepPlot(grid))} {
		var page string
		for _, b := range rendered(t, value) {
			page += b.html
		}
		for _, want := range []string{"age, --drop", "price", "dataset.Options{Decimal: "} {
			if !strings.Contains(page, want) {
				t.Errorf("a %T shows no %s:\n%s", value, want, page)
			}
		}
	}
}
