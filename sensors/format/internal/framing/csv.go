package framing

import (
	"bytes"

	"tidegate/sensors/format/internal/syntax"
)

// maxCellLines bounds the wait for a closing quote.
const maxCellLines = 64

// NewCSVFile gives a framer of lines that keeps a quoted cell's lines together. It is not for
// ports, where one torn quote would hold back the readings after it.
func NewCSVFile(limit int) *Lines {
	l := NewLines(limit)
	l.joiner = &csvJoiner{lines: l}
	return l
}

// csvJoiner holds lines while a quote is open. If it never closes properly, they were separate rows.
type csvJoiner struct {
	lines *Lines
	held  []byte // each line with an LF
	first int    // the number of the first held line
}

func (j *csvJoiner) add(line []byte, number int, emit Emit) {
	inside := len(j.held) > 0
	if !inside && bytes.IndexByte(line, '"') < 0 {
		j.lines.pass(line, number, emit)
		return
	}
	open, sound := syntax.QuoteState(line, inside)
	if inside && (!sound || number-j.first >= maxCellLines || len(j.held)+len(line) > j.lines.limit) {
		j.flush(emit)
		j.add(line, number, emit)
		return
	}
	if !inside {
		j.first = number
	}
	if j.held = append(append(j.held, line...), '\n'); !open {
		j.lines.pass(j.held[:len(j.held)-1], j.first, emit)
		j.held = j.held[:0]
	}
}

func (j *csvJoiner) flush(emit Emit) {
	for line := range bytes.Lines(j.held) {
		j.lines.pass(line[:len(line)-1], j.first, emit)
		j.first++
	}
	j.held = j.held[:0]
}
