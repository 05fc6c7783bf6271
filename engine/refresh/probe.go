package refresh

import (
	"cmp"
	"context"
	"errors"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/result"
)

// probe routes the changed rows of one source by the values that they join to.
type probe struct {
	shape  *shape
	job    *job
	source *source
	rows   map[result.Row]int

	batch *batch
	// reached holds the views that each key leads to.
	reached map[result.Row]viewSet
}

// probe looks up all the rows that need it, in one round trip, and routes them.
func (t *transaction) probe(ctx context.Context, r *routing) error {
	if len(r.probes) == 0 {
		return nil
	}
	t.guarded = true
	steps := []step{{Statement: savepoint}}
	for _, p := range r.probes {
		statements := p.statements()
		steps = appendSteps(steps, p.batch, statements)
	}
	if aborted, err := t.send(ctx, steps); aborted || err != nil {
		return cmp.Or(err, errors.New("a tick lost its snapshot"))
	}
	probed := map[*shape][]*source{}
	for _, p := range r.probes {
		probed[p.shape] = append(probed[p.shape], p.source)
		for row, weight := range p.rows {
			candidates := p.reached[row.Pick(p.source.probeCells)]
			if p.batch.err != nil { // when unsure, refresh
				candidates = p.shape.router.routed
			}
			r.reach(p.shape, p.job, candidates, touch{p.source, row, weight})
		}
	}
	for v, w := range r.works {
		w.probed = probed[v.shape]
	}
	return nil
}

func (p *probe) statements() []pg.Statement {
	router := p.shape.router
	var anyView *view // its arguments fill inputs that the lookup ignores
	for anyView = range router.routed {
		break
	}
	p.batch, p.reached = &batch{batchKey: batchKey{shape: p.shape}, ranked: true}, map[result.Row]viewSet{}
	for row := range p.rows {
		key := row.Pick(p.source.probeCells)
		if p.reached[key] != nil {
			continue
		}
		p.reached[key] = viewSet{}
		c := p.batch.call(callKey{purpose: lookingUp}, p.source.Probe.Lookup, func(target *slice, values [][]byte) {
			for v := range router.equal[p.source.Probe.Filter][result.Cell(result.AppendCell(nil, values[0]))] {
				p.reached[target.key][v] = struct{}{}
			}
		})
		c.add(c.target(&slice{work: &work{view: anyView}, sliceKey: sliceKey{key: key}}), cells(key, len(p.source.probeCells)))
	}
	statements, _ := p.batch.nextRound()
	return statements
}
