package terminal

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/mattn/go-runewidth"

	pgreactive "github.com/pgreactive/pgreactive/clients/go"
)

// narrowest is the least width to which a cell is cut.
const narrowest = 8

var (
	stateColors = map[pgreactive.State]text.Color{
		pgreactive.StateConnecting: text.FgYellow, pgreactive.StateLive: text.FgGreen,
		pgreactive.StateStale: text.FgRed, pgreactive.StateClosed: text.FgRed,
	}
	signColors = map[string]text.Color{"+": text.FgGreen, "~": text.FgYellow, "-": text.FgRed}
)

// LiveTable lays out the rows of a live query, and marks what changed.
type LiveTable struct {
	Title string
	Color bool

	update pgreactive.Update
	marks  marks
}

// Apply takes the next update.
func (t *LiveTable) Apply(update pgreactive.Update, now time.Time) {
	if columns := update.Rows.Columns(); len(columns) > 0 && slices.Equal(columns, t.update.Rows.Columns()) {
		t.marks.add(update, now)
	} else {
		t.marks = marks{present: map[string]mark{}}
	}
	t.update = update
}

// Render returns fewer than height lines, so that the screen does not scroll.
func (t *LiveTable) Render(width, height int, now time.Time) []string {
	t.marks.fade(now)
	state, rows := t.update.State, t.update.Rows
	lines := []string{t.paint(stateColors[state], strings.ToUpper(string(state))) + "  " + clip(t.Title, width-len(state)-2), ""}
	if t.update.Err != nil {
		lines[1] = t.paint(text.FgRed, clip(t.update.Err.Error(), width))
	}
	if t.update.Position != (pgreactive.Position{}) {
		const frame = 7 // the lines above, the header and its rule, the count, and the cursor's line
		shown := firstRows(rows, max(0, height-frame-len(t.marks.departed)))
		lines = append(lines, strings.Split(t.grid(shown, width), "\n")...)
		lines = append(lines, "", count(len(shown), rows.Len()))
	}
	return lines[:min(len(lines), max(1, height-1))]
}

func count(shown, all int) string {
	switch {
	case shown < all:
		return fmt.Sprintf("%d of %d rows", shown, all)
	case all == 1:
		return "1 row"
	}
	return fmt.Sprintf("%d rows", all)
}

func (t *LiveTable) grid(rows []pgreactive.Row, width int) string {
	columns := t.update.Rows.Columns()
	marked := make([]mark, len(rows))
	for i, row := range rows {
		marked[i] = t.marks.present[row.Key()]
	}
	for _, gone := range t.marks.departed {
		rows, marked = append(rows, gone.before), append(marked, gone)
	}
	limit := cellLimit(columns, rows, width)

	writer := newTable()
	header := table.Row{" "}
	var configs []table.ColumnConfig
	for i, column := range columns {
		header = append(header, clip(column.Name, limit))
		if slices.Contains([]string{"smallint", "integer", "bigint", "numeric", "real", "double precision"}, column.Type) {
			configs = append(configs, table.ColumnConfig{Number: i + 2, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	writer.AppendHeader(header)
	writer.SetColumnConfigs(configs)
	for i, row := range rows {
		writer.AppendRow(t.cells(row, marked[i], limit))
	}
	return writer.Render()
}

func (t *LiveTable) cells(row pgreactive.Row, mark mark, limit int) table.Row {
	color, marked := signColors[mark.sign]
	cells := table.Row{" "}
	if marked {
		cells[0] = t.paint(color, mark.sign)
	}
	for i, value := range row.Values() {
		cell := clip(valueText(value), limit)
		switch {
		case t.update.State != pgreactive.StateLive:
			cell = t.paint(text.Faint, cell)
		case marked && (mark.sign != "~" || valueText(mark.before.Value(i)) != valueText(value)):
			cell = t.paint(color, cell)
		}
		cells = append(cells, cell)
	}
	return cells
}

// cellLimit returns the greatest width of a cell at which the table fits, so that only the widest columns are cut.
func cellLimit(columns []pgreactive.Column, rows []pgreactive.Row, width int) int {
	widths := make([]int, len(columns))
	for i, column := range columns {
		widths[i] = text.StringWidth(clip(column.Name, width))
		for _, row := range rows {
			widths[i] = max(widths[i], text.StringWidth(clip(valueText(row.Value(i)), width)))
		}
	}
	for limit := width; limit > narrowest; limit-- {
		total := 3 // the marks
		for _, needed := range widths {
			total += min(needed, limit) + 2
		}
		if total <= width {
			return limit
		}
	}
	return narrowest
}

// clip makes text printable and cuts it to a width.
func clip(raw string, width int) string {
	width = max(width, 1)
	// No more than this can show, however long the value.
	raw = raw[:min(len(raw), (width+1)*4*utf8.UTFMax)]
	return runewidth.Truncate(Printable(raw), width, "…")
}

func (t *LiveTable) paint(color text.Color, printable string) string {
	if !t.Color {
		return printable
	}
	return color.EscapeSeq() + printable + text.EscapeReset
}
