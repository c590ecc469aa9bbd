package pipeline

import (
	"tidegate/internal/names"
	"tidegate/internal/setting"
	"tidegate/pipeline/internal/aggregate"
	"tidegate/record"
)

// column says where one field's state lies in each of a group's slices.
type column struct {
	plan    *aggregate.Plan
	results []string // the names of the plan's results, such as temp_mean
	// The column's cells end at cellsEnd, and its sketch, if it has one, at sketchesEnd.
	cellsEnd, sketchesEnd int
	counts, holds         bool // it needs the group's series
}

// planFor gives the plan of a field, or nil if the window leaves that field out.
func (w *Window) planFor(field string) *aggregate.Plan {
	for i, rule := range w.settings.Aggregates {
		if setting.MatchGlob(rule.Fields, field) {
			if len(rule.Names) == 0 {
				return nil
			}
			return w.plans[i]
		}
	}
	return nil
}

func (w *Window) newColumn(earlier []names.Entry[column], field string) (c column, bytes int64) {
	if c.plan = w.planFor(field); c.plan == nil {
		c.plan = aggregate.NewPlan(nil) // only from a damaged snapshot
	}
	if len(earlier) > 0 {
		previous := &earlier[len(earlier)-1].Value
		c.cellsEnd, c.sketchesEnd = previous.cellsEnd, previous.sketchesEnd
	}
	c.cellsEnd += c.plan.Width
	if c.plan.Sketched {
		c.sketchesEnd++
	}
	c.counts, c.holds = c.plan.Counts(), c.plan.Holds()
	for _, name := range c.plan.Names {
		c.results = append(c.results, field+"_"+name)
		bytes += int64(24 + len(field) + len(name))
	}
	return c, bytes
}

// columnIndex gives the index of a field's column, and makes one if need be; -1 if the window
// leaves the field out. Fields tend to come in one order, so guess is usually right.
func (w *Window) columnIndex(g *group, f *record.Field, guess int) int {
	if f.IsText() {
		return -1
	}
	i := g.columns.Index(f.Name, guess)
	if i < 0 && w.planFor(f.Name) != nil {
		i = len(g.columns.Entries())
		g.columns = w.columns.With(g.columns, f.Name)
	}
	return i
}

func (g *group) column(i int) *column { return &g.columns.Entries()[i].Value }
