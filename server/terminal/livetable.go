package terminal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/mattn/go-runewidth"

	pgreactive "github.com/pgreactive/pgreactive/clients/go"
)

const (
	markTime     = 2 * time.Second
	mostDeparted = 3
	mostSorted   = 2000 // past this, sorting for each frame would cost more than steady rows are worth
	narrowest    = 8
)

var (
	stateColors = map[pgreactive.State]text.Color{
		pgreactive.StateConnecting: text.FgYellow, pgreactive.StateLive: text.FgGreen,
		pgreactive.StateStale: text.FgRed, pgreactive.StateClosed: text.FgRed,
	}
	signColors = map[string]text.Color{"+": text.FgGreen, "~": text.FgYellow, "-": text.FgRed}
)

// mark shows for a moment that a row came (+), changed (~) or went (-).
type mark struct {
	sign   string
	before pgreactive.Row // unless it came
	until  time.Time
}

// LiveTable lays out the rows of a live query, and marks what changed.
type LiveTable struct {
	Title string
	Color bool

	update   pgreactive.Update
	marks    map[string]mark // by the row's key
	departed []mark
}

// Apply takes the next update. A result has no key, so a row whose first value
// equals that of a deleted row is taken for a change of that row.
func (t *LiveTable) Apply(update pgreactive.Update, now time.Time) {
	sameColumns := len(update.Rows.Columns()) > 0 && slices.Equal(update.Rows.Columns(), t.update.Rows.Columns())
	t.update = update
	if !sameColumns {
		t.marks, t.departed = map[string]mark{}, nil
		return
	}
	until := now.Add(markTime)
	deleted := map[string][]pgreactive.Row{}
	identity := func(row pgreactive.Row) string {
		if len(update.Rows.Columns()) == 1 && update.Rows.Len() == 1 {
			return "" // a lone value, such as a count
		}
		return valueText(row.Value(0))
	}
	for row := range update.Deleted.All() {
		deleted[identity(row)] = append(deleted[identity(row)], row)
	}
	for row := range update.Inserted.All() {
		t.marks[row.Key()] = mark{sign: "+", until: until}
		if same := deleted[identity(row)]; len(same) > 0 {
			t.marks[row.Key()], deleted[identity(row)] = mark{"~", same[0], until}, same[1:]
		}
	}
	for _, first := range slices.Sorted(maps.Keys(deleted)) {
		for _, row := range deleted[first] {
			t.departed = append(t.departed, mark{"-", row, until})
		}
	}
	t.departed = t.departed[max(0, len(t.departed)-mostDeparted):]
}

// Render returns fewer than height lines, so that the screen does not scroll.
func (t *LiveTable) Render(width, height int, now time.Time) []string {
	maps.DeleteFunc(t.marks, func(_ string, m mark) bool { return now.After(m.until) })
	t.departed = slices.DeleteFunc(t.departed, func(m mark) bool { return now.After(m.until) })

	state, rows := t.update.State, t.update.Rows
	lines := []string{t.paint(stateColors[state], strings.ToUpper(string(state))) + "  " + clip(t.Title, width-len(state)-2), ""}
	if t.update.Err != nil {
		lines[1] = t.paint(text.FgRed, clip(t.update.Err.Error(), width))
	}
	if t.update.Position != (pgreactive.Position{}) {
		const frame = 7 // the lines above, the header and its rule, the count, and the cursor's line
		shown := t.visible(max(0, height-frame-len(t.departed)))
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

// visible sorts a small unordered result, or each row would jump to the bottom as it changed.
func (t *LiveTable) visible(room int) []pgreactive.Row {
	rows := t.update.Rows
	shown := make([]pgreactive.Row, min(room, rows.Len()))
	if rows.Ordered() || rows.Len() > mostSorted {
		for i := range shown {
			shown[i] = rows.At(i)
		}
		return shown
	}
	columns := len(rows.Columns())
	copy(shown, slices.SortedStableFunc(rows.All(), func(a, b pgreactive.Row) int {
		for i := range columns {
			if order := compareValues(a.Value(i), b.Value(i)); order != 0 {
				return order
			}
		}
		return 0
	}))
	return shown
}

func compareValues(a, b any) int {
	return cmp.Or(cmp.Compare(number(a), number(b)), strings.Compare(valueText(a), valueText(b)))
}

// number is 0 for what is not one.
func number(value any) float64 {
	switch value := value.(type) {
	case int64:
		return float64(value)
	case float64:
		return value
	case pgreactive.Numeric:
		parsed, _ := strconv.ParseFloat(string(value), 64)
		return parsed
	}
	return 0
}

func (t *LiveTable) grid(rows []pgreactive.Row, width int) string {
	columns := t.update.Rows.Columns()
	marks := make([]mark, len(rows))
	for i, row := range rows {
		marks[i] = t.marks[row.Key()]
	}
	for _, gone := range t.departed {
		rows, marks = append(rows, gone.before), append(marks, gone)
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
		writer.AppendRow(t.cells(row, marks[i], limit))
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
