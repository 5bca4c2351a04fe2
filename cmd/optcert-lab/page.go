package main

import (
	"fmt"
	"os"
	"regexp"

	"github.com/optcert/optcert/internal/fault"
)

// readPage makes a notebook of the cells of a Markdown page, which are its Go
// fences that have a line "%%".
func readPage(path string) (document, error) {
	page, err := os.ReadFile(path)
	if err != nil {
		return document{}, fault.Input("%w", err)
	}
	fence, isCell := regexp.MustCompile("(?ms)^ *```go\\s*?\n(.*?)^ *```"), regexp.MustCompile(`(?m)^ *%%\s*$`)
	cells := []any{}
	for _, code := range fence.FindAllStringSubmatch(string(page), -1) {
		if isCell.MatchString(code[1]) {
			cells = append(cells, map[string]any{
				"cell_type": "code", "id": fmt.Sprint("cell", len(cells)), "source": code[1],
				"metadata": node{}, "outputs": []any{}, "execution_count": nil,
			})
		}
	}
	return document{node{"nbformat": 4, "nbformat_minor": 5, "metadata": node{}, "cells": cells}}, nil
}
