package file

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"tidegate/internal/base/table"
	"tidegate/record"
	"tidegate/sinks"
)

// sheet writes `format: table`. Rows that fit the header are appended, as in any file. For a new
// column a plain table is rotated; a dated one is written anew and renamed into place, as it is
// for revisions. Doing that twice is no different from once, so a crash in between repeats nothing.
//
// The file's own header gives the columns. Until there is one the mark holds it, since the text
// that is written again after a crash must not depend on how many rows the batch then has.
type sheet struct {
	file   *sink
	layout table.Layout
	warned bool // of too many columns
}

func newSheet(file *sink) *sheet {
	s := &sheet{file: file, layout: table.Layout{Options: *file.table, MaxFields: file.env.MaxFields}}
	file.lines = s
	return s
}

func (s *sheet) Header() string { return s.layout.Header() }

// Append leaves out open rows, which a spreadsheet would add to the final ones.
func (s *sheet) Append(dst []byte, row *record.Row) []byte {
	if row.Marks&record.Open != 0 {
		return dst
	}
	return s.layout.Append(dst, row)
}

func (s *sheet) advance(f *lockedFile, rows []record.Row) (next step, err error) {
	file, isDated := s.file, s.file.dated != nil
	stream, _ := file.env.Stream(rows[0].Stream)
	s.layout.Revisions = !isDated && (stream.Revises || rows[0].Revision > 0)
	s.layout.Tags = stream.Tags
	known, err := s.readLayout(f)
	fitting := s.fitting(rows)
	if err == nil && known && isDated && stream.Revises && fitting > 0 {
		fitting, err = s.keepOrder(f, rows[:fitting], &next)
	}
	switch {
	case err != nil, next.done > 0:
	case !known:
		file.mark.shared = file.mark.shared || !file.mark.fits(f)
		next.mark, err = file.rotate(f)
	case !file.mark.fits(f) || f.size == 0 && fitting == 0:
		if f.size == 0 {
			s.widen(rows)
		}
		next.mark, err = file.adopt(f)
	case fitting > 0:
		next, err = file.appendRows(f, rows[:fitting])
	case isDated:
		next, err = s.rewrite(f, rows)
	default:
		s.widen(rows)
		file.mark.shared = file.mark.shared || f.size > file.mark.length
		next.mark, err = file.rotate(f)
	}
	next.mark.header = s.layout.Header()
	return next, err
}

// readLayout reports false for a file that has other columns, or is no table.
func (s *sheet) readLayout(f *lockedFile) (known bool, err error) {
	mark := &s.file.mark
	s.layout.Clear()
	s.layout.SetHeader(mark.header)
	if f.size == 0 {
		return true, nil
	}
	if mark.length == 0 && mark.fits(f) {
		// The first batch may be half written.
		start, err := f.read(0, min(f.size, int64(len(mark.header))))
		if agreed, _ := compare(start, []byte(mark.header)); err != nil || agreed == len(start) && !s.layout.Empty() {
			return true, err
		}
		mark.format = ""
	}
	header, err := table.ReadHeader(io.NewSectionReader(f, 0, f.size))
	return s.layout.SetHeader(header), err
}

// fitting counts the leading rows that can simply be appended.
func (s *sheet) fitting(rows []record.Row) int {
	for i := range rows {
		row := &rows[i]
		if !s.layout.Fits(row) || s.file.dated != nil && (row.Revision > 0 && s.file.mark.length > 0 || s.layout.NeedsUnicode(row)) {
			return i
		}
		if s.warnOfWidth(row); s.file.dated != nil && row.Revision > 0 {
			return max(i, 1) // it opens a new file alone, since the next may revise it
		}
	}
	return len(rows)
}

func (s *sheet) warnOfWidth(row *record.Row) {
	if !s.warned && !s.layout.Widen(row) {
		s.warned = true
		s.file.env.Log.Warn("the table has as many columns as limits.fields allows, so further fields are left out; "+
			"name its `columns`, or raise that limit", "file", s.file.path)
	}
}

func (s *sheet) widen(rows []record.Row) {
	for i := range rows {
		if s.layout.Widen(&rows[i]); s.layout.NeedsUnicode(&rows[i]) {
			s.layout.MarkUnicode()
		}
	}
}

// rewrite gives the file the columns that the rows need, and makes the revisions that lead them.
func (s *sheet) rewrite(f *lockedFile, rows []record.Row) (next step, err error) {
	s.widen(rows)
	if next.done = slices.IndexFunc(rows, func(r record.Row) bool { return r.Revision == 0 }); next.done < 0 {
		next.done = len(rows)
	}
	edits, unclear, err := s.layout.Revise(io.NewSectionReader(f, 0, f.size), rows[:next.done])
	if err != nil {
		return next, err
	}
	for _, i := range unclear {
		next.refused = append(next.refused, sinks.Refusal{
			Index: i, Cause: "several lines of " + f.Name() + " look like this window's; " +
				"add `start`, the tags that differ and, for windows under a second, `time_ms` to `columns`",
		})
	}
	err = s.edit(f, edits, &next)
	return next, err
}

// edit writes the file anew with the edits, and gives the step its mark and size.
func (s *sheet) edit(f *lockedFile, edits table.Edits, next *step) error {
	next.mark = mark{format: s.file.format}
	err := replace(s.file.disk, f, &next.mark, func(to io.Writer) error {
		return s.layout.Rewrite(to, io.NewSectionReader(f, 0, f.size), edits)
	})
	next.bytes = int(next.mark.length)
	return err
}

// replace puts new contents under a file's name, whole or not at all, and moves the mark to their end.
func replace(disk disk, old *lockedFile, mark *mark, write func(io.Writer) error) error {
	folder, name := filepath.Split(old.Name())
	info, err := old.Stat()
	if err != nil {
		return err
	}
	draft, err := os.OpenFile(filepath.Join(folder, "."+name+".new"), os.O_RDWR|os.O_APPEND|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	defer draft.Close()
	defer os.Remove(draft.Name()) // it is gone already unless this fails
	out := appender{disk: disk, file: draft}
	if err := write(&out); err != nil {
		return err
	}
	if err := disk.sync(draft); err != nil {
		return err
	}
	if err := mark.moveTo(&lockedFile{draft, out.size}, out.size); err != nil {
		return err
	}
	if err := disk.rename(draft.Name(), old.Name()); err != nil {
		return err
	}
	return disk.syncFolder(filepath.Dir(old.Name()))
}

type appender struct {
	disk disk
	file *os.File
	size int64
}

func (a *appender) Write(data []byte) (int, error) {
	if err := a.disk.append(a.file, data); err != nil {
		return 0, err
	}
	a.size += int64(len(data))
	return len(data), nil
}
