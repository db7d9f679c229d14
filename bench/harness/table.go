package harness

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// Table is a Markdown table whose columns line up in a terminal too. Print it with fmt.Print.
type Table struct {
	title string
	rows  [][]string
}

// NewTable starts a table. Its first column is set to the left, and the rest to the right.
func NewTable(title string, header ...string) *Table {
	return &Table{title: title, rows: [][]string{header}}
}

// Add appends a row, with a cell for each column.
func (t *Table) Add(cells ...string) { t.rows = append(t.rows, cells) }

func (t *Table) String() string {
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\n### %s\n\n", t.title)
	for n, row := range t.rows {
		fmt.Fprintf(&b, "| %-*s |", widths[0], row[0])
		for i := 1; i < len(row); i++ {
			fmt.Fprintf(&b, " %*s |", widths[i], row[i])
		}
		if n == 0 {
			fmt.Fprintf(&b, "\n|%s|", strings.Repeat("-", widths[0]+2))
			for _, width := range widths[1:] {
				fmt.Fprintf(&b, "%s:|", strings.Repeat("-", width+1))
			}
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// Number writes a figure with no more digits than a benchmark can mean, as in 4.2 or 15,972.
func Number(x float64) string {
	switch {
	case x < 0.1:
		return fmt.Sprintf("%.2f", x)
	case x < 10:
		return fmt.Sprintf("%.1f", x)
	}
	return humanize.Comma(int64(math.Round(x)))
}

// Ratio writes a ratio, as in 2.35×.
func Ratio(x float64) string { return fmt.Sprintf("%.2f×", x) }
