package replay

import (
	"errors"
	"slices"

	"tidegate/internal/flow/graph"
	"tidegate/record"
)

// checkRevision lets a revision through unless it would count on top of the row that it replaces.
func (r *replay) checkRevision(row *record.Row) error {
	key := row.Stream + "\x00" + string(row.Tags)
	if newest, seen := r.newest[key]; !seen || row.Time > newest {
		// It has nothing to replace, as in an export, so every reader can take it.
		r.newest[key], row.Revision = row.Time, 0
	}
	if row.Revision == 0 {
		return nil
	}
	const cure = "; replay the output of `tidegate export`, which has only each window's last row"
	if !r.config.Engine.Stream(row.Stream).Revises {
		return errors.New("this is a revision, and its window lacks `late: revise` in this config" + cure)
	}
	for _, spec := range r.config.Engine.Operators {
		if reader := spec.Stream(); reader.Kind != graph.Window && slices.Contains(reader.From, row.Stream) {
			return errors.New(reader.Name + " is no window, and would count this revision on top of the row before it" + cure)
		}
	}
	return nil
}
