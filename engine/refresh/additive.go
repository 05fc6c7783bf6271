package refresh

import (
	"slices"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/result"
)

// additive reports whether the changes all came through one source that can adjust its groups.
func (w *work) additive() bool {
	first := w.touches[0].source
	return first.Additive != nil && !slices.ContainsFunc(w.touches, func(t touch) bool { return t.source != first }) &&
		!slices.ContainsFunc(w.probed, func(s *source) bool { return s != first })
}

// aggregate has PostgreSQL aggregate the changed rows, and then combine that with each group's row.
func (b *batch) aggregate(w *work) {
	from := w.touches[0].source
	additive := from.Additive
	width := len(b.shape.query.Plan.Scopes[additive.Scope].Cells)
	c := b.call(callKey{purpose: aggregating, source: from}, additive.Partials, func(target *slice, values [][]byte) {
		w, partials := target.work, result.Row(result.AppendRow(nil, values))
		key := sliceKey{additive.Scope, partials.Prefix(width)}
		group, exists := w.view.table.First(key.scope, key.key)
		if !exists {
			b.want(w, key)
			return
		}
		w.slices[key] = &slice{work: w, sliceKey: key}
		b.combined = append(b.combined, w.slices[key])
		c := b.call(callKey{purpose: combining, source: from}, additive.Combine, b.collect)
		c.add(c.target(w.slices[key]), cells(partials, len(values)), cells(group.Pick(additive.Accumulators), len(additive.Accumulators)))
	})
	tag := c.target(&slice{work: w})
	for _, touch := range w.touches {
		c.add(tag, []result.Cell{result.Cell(pg.Int(int64(touch.weight)))}, cells(touch.row.Pick(from.additiveCells), len(from.additiveCells)))
	}
}
