package terminal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"

	pgreactive "github.com/pgreactive/pgreactive/clients/go"
)

var stateColors = map[pgreactive.State]text.Color{
	pgreactive.StateConnecting: text.FgYellow, pgreactive.StateLive: text.FgGreen,
	pgreactive.StateStale: text.FgRed, pgreactive.StateClosed: text.FgRed,
}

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
		grid, columns := t.grid(shown, width)
		footer := count(len(shown), rows.Len())
		if all := len(rows.Columns()); columns < all {
			footer += fmt.Sprintf(", %d of %d columns", columns, all)
		}
		lines = append(append(lines, strings.Split(grid, "\n")...), "", footer)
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

func (t *LiveTable) paint(color text.Color, printable string) string {
	if !t.Color {
		return printable
	}
	return color.EscapeSeq() + printable + text.EscapeReset
}
