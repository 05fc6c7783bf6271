package plan

import (
	"github.com/pgreactive/pgreactive/engine/subscription"
)

const viewKind = "v"

// Build returns the cheapest plan that is known to be right.
func Build(in Input) *Plan {
	return Fallback(in, "the query runs again in full after each write")
}

// Fallback returns a plan that runs the user's own text again after each change.
func Fallback(in Input, reason string) *Plan {
	plan := &Plan{Run: in.Text, Width: in.Width, Ordered: isOrdered(in.Text), Ambiguous: true, Strategy: subscription.Incremental}
	for i := range in.Relations {
		relation := &in.Relations[i]
		switch {
		case relation.Kind == viewKind:
		case relation.watched():
			plan.Sources = append(plan.Sources, Source{Relation: relation.OID})
			plan.depend(relation.dependency(subscription.Rerun, reason))
		default:
			plan.depend(relation.dependency(subscription.Poll, relation.Unwatchable))
		}
	}
	for _, reason := range unseenInputs(&in) {
		plan.depend(subscription.Dependency{Strategy: subscription.Poll, Reason: reason})
	}
	return plan
}

func (p *Plan) depend(dependency subscription.Dependency) {
	p.Dependencies = append(p.Dependencies, dependency)
	p.Strategy = max(p.Strategy, dependency.Strategy)
}

func (r *Relation) watched() bool {
	return (r.Kind == "r" || r.Kind == "p") && r.Unwatchable == ""
}

func (r *Relation) dependency(strategy subscription.Strategy, reason string) subscription.Dependency {
	dependency := subscription.Dependency{Table: r.Schema + "." + r.Name, Strategy: strategy, Reason: reason}
	for _, column := range r.Columns {
		if column.Read {
			dependency.Columns = append(dependency.Columns, column.Name)
		}
	}
	return dependency
}
