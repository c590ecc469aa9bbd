package window

import (
	"slices"
	"strings"

	"tidegate/internal/base/setting"
	"tidegate/internal/base/sorting"
	"tidegate/internal/flow/aggregate"
)

// checkAggregateKeys reports the keys of `aggregate` that no field can follow.
func (s *Settings) checkAggregateKeys(entries []*setting.Node) {
	warnOfHidden(entries)
	for _, entry := range entries {
		report := entry.FailKeyf
		if !s.input.Results {
			report = entry.Warnf // no figure is wrong for it; the field only has no results
		}
		if field := entry.Key(); !setting.IsGlob(field) && !s.input.CanHave(field) {
			report("this window's input has no field %q; %s", field, setting.Suggest(field, s.input.Fields))
		}
	}
}

// checkCounterKeys reports the keys of `counters` that no counter can follow. A misspelt one would
// have each wrap taken for a reset.
func (s *Settings) checkCounterKeys(entries []*setting.Node) {
	warnOfHidden(entries)
	names := slices.Clone(s.input.Fields)
	for _, rule := range s.Aggregates {
		names = append(names, rule.Fields)
	}
	counted := sorting.Set(slices.DeleteFunc(names, func(name string) bool { return !s.mayCount(name) }))
	for _, entry := range entries {
		key := entry.Key()
		switch advice := setting.Suggest(key, counted); {
		case slices.ContainsFunc(counted, func(name string) bool { return setting.MatchGlob(key, name) }):
		case setting.IsGlob(key) && slices.ContainsFunc(counted, setting.IsGlob): // only the messages can show whether two globs share a field
		case setting.IsGlob(key) || !s.mayCount(key):
			entry.FailKeyf("this window has no field %q with `increase`; %s", key, advice)
		case strings.HasPrefix(advice, "did you mean") && !strings.Contains(advice, "*"): // a glob is no field to mean
			entry.Warnf("this has no effect unless messages have a field %q; %s", key, advice)
		}
	}
}

// mayCount reports whether a field, or the fields of one of the window's globs, can come and have `increase`.
func (s *Settings) mayCount(name string) bool {
	i := s.ruleFor(name)
	if setting.IsGlob(name) {
		i = slices.IndexFunc(s.Aggregates, func(r Rule) bool { return r.Fields == name })
	} else if !s.input.CanHave(name) {
		return false
	}
	return i >= 0 && aggregate.NewPlan(s.Aggregates[i].Names).Counts
}

// warnOfHidden warns of a key whose fields all go to an earlier glob.
func warnOfHidden(entries []*setting.Node) {
	for i, entry := range entries {
		hides := func(earlier *setting.Node) bool {
			narrower := strings.Contains(earlier.Key(), "?") && strings.Contains(entry.Key(), "*") // l? matches the text l*
			return !narrower && setting.MatchGlob(earlier.Key(), entry.Key())
		}
		if j := slices.IndexFunc(entries[:i], hides); j >= 0 {
			entry.Warnf("this has no effect, since %q comes first and a field takes only its first match; move it before that", entries[j].Key())
		}
	}
}
