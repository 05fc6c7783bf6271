package compile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgreactive/pgreactive/engine/capture"
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/plan"
	"github.com/pgreactive/pgreactive/engine/subscription"
)

// listen adds an input for each member of a relation that the plan has sources for.
func (q *Query) listen(relation plan.Relation, members []uint32, tables map[uint32]*capture.Table, service string) {
	for _, index := range relation.Indexes {
		q.predicates = append(q.predicates, index.Predicate)
	}
	need, sources := q.needOf(relation)
	if len(sources) == 0 {
		return
	}
	columns := slices.Sorted(maps.Keys(need))
	for _, member := range members {
		table := tables[member]
		if table == nil { // dropped meanwhile, which the fingerprint will show
			continue
		}
		input := &Input{Table: table, Sources: sources, Columns: columns, need: need}
		q.Inputs = append(q.Inputs, input)
		if table.Covers(need) {
			input.Cells = make([]int, len(columns))
			for i, name := range columns {
				input.Cells[i] = table.Layout.Index(name)
			}
		}
		switch {
		case !input.Captured() && !table.MayTrigger:
			q.qualify(relation, subscription.Poll, "the service cannot install its triggers; run "+triggerGrant(table, service))
		case !input.Captured():
			q.qualify(relation, subscription.Poll, "its triggers wait for a long transaction to end")
		case table.Replicated && !table.Owned:
			q.qualify(relation, subscription.Poll, "logical replication skips the triggers unless the service's role owns the table")
		case !table.Owned:
			q.qualify(relation, 0, "writes under session_replication_role = replica are found only by the audit, unless the service's role owns the table")
		}
	}
}

func triggerGrant(table *capture.Table, service string) string {
	return fmt.Sprintf("GRANT TRIGGER ON %s TO %s", table.Identifier(), pg.Identifier(service))
}

func (q *Query) needOf(relation plan.Relation) (need capture.Need, sources []int) {
	need = capture.Need{}
	for _, column := range relation.Columns {
		if column.Read && q.Notify {
			need[column.Name] = capture.Compared | capture.Summarised
		} else if column.Read {
			need[column.Name] = capture.Compared
		}
	}
	for i, source := range q.Plan.Sources {
		if source.Relation != relation.OID {
			continue
		}
		sources = append(sources, i)
		var read []string
		for _, filter := range source.Filters {
			read = append(read, q.Plan.Filters[filter].Column)
		}
		if source.Probe != nil {
			read = append(read, source.Probe.Columns...)
		}
		if source.Scoped != nil {
			read = append(read, source.Scoped.Columns...)
		}
		if source.Additive != nil {
			read = append(read, source.Additive.Columns...)
		}
		for _, name := range read {
			need[name] |= capture.ByValue
		}
	}
	return need, sources
}

// qualify adds a caveat to a dependency, and raises its strategy to at least the given one.
func (q *Query) qualify(relation plan.Relation, strategy subscription.Strategy, reason string) {
	q.Description.Strategy = max(q.Description.Strategy, strategy)
	for i := range q.Description.Dependencies {
		dependency := &q.Description.Dependencies[i]
		if dependency.Table == relation.QualifiedName() && !strings.Contains(dependency.Reason, reason) && dependency.Strategy != subscription.Poll {
			dependency.Strategy = max(dependency.Strategy, strategy)
			dependency.Reason = strings.TrimPrefix(dependency.Reason+"; "+reason, "; ")
		}
	}
}
