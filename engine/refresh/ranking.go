package refresh

import "github.com/pgreactive/pgreactive/engine/result"

// rank has PostgreSQL order the texts by which the views sort, where slices have brought new ones.
func (b *batch) rank() {
	for _, w := range b.works {
		var coming []result.Row
		for _, s := range w.slices {
			coming = append(coming, s.rows...)
		}
		w.ranks = map[int][]result.Cell{}
		for key, sql := range b.shape.query.Plan.Rankings {
			texts, ok := w.view.table.Unranked(key, coming)
			if w.whole = w.whole || !ok; w.whole || len(texts) == 0 {
				continue
			}
			c := b.call(callKey{purpose: ranking, sortKey: key}, sql, func(target *slice, values [][]byte) {
				target.work.ranks[key] = append(target.work.ranks[key], result.Cell(result.AppendCell(nil, values[0])))
			})
			tag := c.target(&slice{work: w})
			for i := range texts {
				c.add(tag, texts[i:i+1])
			}
		}
	}
}
