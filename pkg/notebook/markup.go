package notebook

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/result"
)

// escape keeps text from being read as HTML or as math. Jupyter runs MathJax
// over HTML outputs, and MathJax finds no delimiter that a tag cuts off.
func escape(text string) string {
	return strings.NewReplacer("$", "<span>$</span>", `\`, `<span>\</span>`).Replace(html.EscapeString(text))
}

// card puts a description's words beside a rule in the colour of its tone.
func card(d result.Description) block {
	color := map[result.Tone]chart.Color{result.Plain: chart.Blue, result.Proved: chart.Green, result.Unproved: chart.Orange, result.Failed: chart.Vermilion}[d.Tone]
	var page strings.Builder
	fmt.Fprintf(&page, `<div style="border-left:4px solid #%06x;padding:2px 12px;max-width:60em"><p style="margin:0 0 4px;font-size:1.1em"><b>%s</b></p>`,
		uint32(color)&0xffffff, escape(d.Headline))
	page.WriteString(factLines(d.Facts))
	if d.Details != "" {
		for line := range strings.SplitSeq("\n"+strings.Trim(d.Details, "\n"), "\n") {
			look := ""
			if line == "" {
				look = "height:0.6em"
			} else if strings.HasPrefix(line, " ") {
				look = "white-space:pre-wrap;font-family:monospace"
			}
			fmt.Fprintf(&page, `<div style="%s">%s</div>`, look, escape(line))
		}
	}
	d.Table = result.Table{}
	return block{text: d.String(), html: page.String() + "</div>"}
}

func factLines(facts []result.Fact) string {
	var page strings.Builder
	for _, fact := range facts {
		fmt.Fprintf(&page, `<div style="padding-left:7.5em;text-indent:-7.5em"><span style="display:inline-block;min-width:7em;text-indent:0;margin-right:0.5em;color:#808080">%s </span>%s</div>`,
			escape(fact.Name), escape(fact.Text))
	}
	return page.String()
}

// caption is what goes below a figure's picture: its words, its data's columns and its claims.
func caption(f *figures.Figure) block {
	d := describeInGo(f)
	var page strings.Builder
	page.WriteString(`<div style="max-width:60em"><p>`)
	if f.Title != "" {
		fmt.Fprintf(&page, "<b>%s.</b> ", escape(f.Title))
	}
	page.WriteString(escape(f.Caption) + "</p>" + factLines(d.Facts))
	for _, c := range f.Claims {
		fmt.Fprintf(&page, `<details><summary><b>%s:</b> %s</summary><p style="padding-left:1.5em">%s</p></details>`,
			escape(string(c.Verdict)), escape(c.Statement), escape(c.Evidence))
	}
	return block{text: d.String(), html: page.String() + "</div>"}
}

// A table longer than openRows starts folded, and one longer than maxRows is cut.
const openRows, maxRows = 16, 200

// table shows the columns that vary. Those that do not go in a line above.
func table(t result.Table) block {
	rows := t.Rows[:min(len(t.Rows), maxRows)]
	cell := func(row []result.Cell, column int) string {
		if column >= len(row) {
			return ""
		}
		return row[column].Short(t.Columns[column])
	}
	var varying []int
	var notes []string
	for j, name := range t.Columns {
		// Every row is compared, in full, since a cut or rounded one may differ.
		if len(rows) < 3 || slices.ContainsFunc(t.Rows, func(row []result.Cell) bool { return j >= len(row) || row[j].String() != t.Rows[0][j].String() }) {
			varying = append(varying, j)
		} else if value := cell(rows[0], j); value != "" {
			notes = append(notes, name+" = "+value)
		}
	}

	var text, page strings.Builder
	if notes != nil {
		common := "In every row, " + strings.Join(notes, ", ") + "."
		text.WriteString(common + "\n")
		page.WriteString("<p>" + escape(common) + "</p>")
	}
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(tag string, value func(column int) string) {
		page.WriteString("<tr>")
		var cells []string
		for _, j := range varying {
			cells = append(cells, value(j))
			fmt.Fprintf(&page, "<%s>%s</%s>", tag, escape(value(j)), tag)
		}
		page.WriteString("</tr>")
		fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	page.WriteString(`<table style="margin-left:0"><thead>`)
	line("th", func(j int) string { return t.Columns[j] })
	page.WriteString("</thead><tbody>")
	for _, row := range rows {
		line("td", func(j int) string { return cell(row, j) })
	}
	page.WriteString("</tbody></table>")
	_ = aligned.Flush() // Writing to memory cannot fail.

	summary := fmt.Sprintf("Table of %d rows", len(rows))
	if len(rows) < len(t.Rows) {
		summary = fmt.Sprintf("The first %d of %d rows; Table.WriteCSV writes all", len(rows), len(t.Rows))
		text.WriteString(summary)
	}
	b := block{text: strings.TrimSpace(text.String()), html: page.String()}
	if len(rows) > openRows {
		b.html = "<details><summary>" + summary + "</summary>" + b.html + "</details>"
	}
	return b
}
