package refresh

import (
	"slices"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/rerun"
)

// readOperands has a view's operands read again, if its changes reach a table that they come from.
func (b *batch) readOperands(w *work) {
	if slices.ContainsFunc(w.touches, func(t touch) bool { return t.source.ChangesOperands }) {
		var statement pg.Statement
		statement, w.operands = rerun.ReadOperands(b.shape.query, w.view.binding)
		b.singles = append(b.singles, statement)
	}
}
