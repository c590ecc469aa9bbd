package table

import (
	"bufio"
	"cmp"
	"io"
	"maps"
	"slices"
)

// Source is a table as it stands, from its header on. It is read more than once.
type Source = *io.SectionReader

// Edits are new lines for a table: by the number of the line that each replaces, the header being
// line 0. Numbers beyond the end add lines.
type Edits map[int][]byte

// Rewrite copies a table under this Layout's header, which may have more columns than its own.
func (l *Layout) Rewrite(to io.Writer, from Source, edits Edits) error {
	out := bufio.NewWriter(to)
	_, _ = out.WriteString(l.Header()) // here and below, Flush gives the error
	count, err := l.eachLine(from, func(number int, line []byte, cells [][]byte) {
		if edit, replaced := edits[number]; replaced {
			_, _ = out.Write(edit)
			return
		}
		_, _ = out.Write(line)
		for range len(l.columns) - len(cells) {
			_ = out.WriteByte(l.separator())
		}
		_ = out.WriteByte('\n')
	})
	for _, number := range slices.Sorted(maps.Keys(edits)) {
		if number > count {
			_, _ = out.Write(edits[number])
		}
	}
	return cmp.Or(err, out.Flush())
}

// eachLine gives the lines below the header, and their count.
func (l *Layout) eachLine(from Source, each func(number int, line []byte, cells [][]byte)) (count int, err error) {
	var cells [][]byte
	scanner := lines(io.NewSectionReader(from, 0, from.Size()))
	for scanner.Scan(); scanner.Scan(); {
		count++
		cells = split(cells[:0], scanner.Bytes(), l.separator())
		each(count, scanner.Bytes(), cells)
	}
	return count, scanner.Err()
}
