package file

import (
	"io"

	"tidegate/record"
)

// keepOrder keeps two lines of a repeated hour in order of time, since nothing else tells a revision
// which is its own. If the first row belongs above a line, it puts it there and fills in next.
// Otherwise it counts the leading rows that can be appended, which is at least one.
func (s *sheet) keepOrder(f *lockedFile, rows []record.Row, next *step) (fitting int, err error) {
	mark, anyFirst := &s.file.mark, false
	// Rows that are not written and committed yet cannot be looked up, so one that may belong above them waits.
	for unsettled := f.size != mark.length; fitting < len(rows); fitting++ {
		first, second := s.layout.Repeats(&rows[fitting])
		if first && unsettled && fitting > 0 {
			break
		}
		anyFirst, unsettled = anyFirst || first, unsettled || second
	}
	if !anyFirst {
		return fitting, nil
	}
	index, edits, placed, err := s.layout.Precede(io.NewSectionReader(f, 0, f.size), rows[:fitting])
	switch {
	case err != nil || index > 0:
		return index, err
	case placed && f.size == mark.length+int64(len(s.Append(nil, &rows[0]))):
		// A crash came between putting the row in and the commit.
		next.done = 1
		next.mark, err = s.file.adopt(f)
		return 0, err
	case f.size != mark.length || !mark.fits(f):
		return 1, nil // what the mark does not cover is accounted for first
	}
	next.done = 1
	return 0, s.edit(f, edits, next)
}
