package syntax

import (
	"bytes"
	"slices"

	"tidegate/internal/wire"
)

// Separators are the ones that CSV is tried with, in order. The comma is last because files
// that use another often have commas in their cells.
const Separators = "\t;|,"

// CSVOptions are what the user has said of a table. Each may be empty.
type CSVOptions struct {
	Columns   []string
	Separator byte
	Decimal   byte
	// Names are the fields that the settings mention. A header's spelling gives way to theirs.
	Names []string
	// TimeField is the one of them that holds the time.
	TimeField string
}

// CSV parses rows under the newest header. A line with a number, a date or a switch in it is a
// row. Any other line is a header, a title or prose, which csvheader.go tells apart.
type CSV struct {
	options CSVOptions

	columns   [][]byte
	separator byte
	settled   bool // a row has been read under these columns
	habits    habits

	cells []Item
}

// NewCSV gives a parser that has seen no header.
func NewCSV(options CSVOptions) *CSV {
	p := &CSV{options: options, separator: options.Separator, habits: habitsOf(options.Decimal)}
	for _, name := range options.Columns {
		p.columns = append(p.columns, []byte(name))
	}
	return p
}

// Parse implements Parser.
func (p *CSV) Parse(in *Input, out *Doc) {
	for rest := in.Payload; len(rest) > 0; {
		end := rowLength(rest)
		p.line(rest[:end], out)
		rest = rest[min(end+1, len(rest)):]
	}
}

func (p *CSV) line(line []byte, out *Doc) {
	if isNoise(line) {
		out.rejectf(noiseFault)
		return
	}
	separator := p.separator
	closed := separator != 0 && p.split(line, separator, out)
	if !closed || !p.fits() || len(p.columns) == 1 {
		separator = p.detect(line)
		closed = p.split(line, separator, out)
	}
	switch census := p.census(); {
	case census.empty == len(p.cells), hasPrefix(line, "sep="):
	case !closed:
		out.rejectf("a quote is not closed, or text follows it; the line was cut short, or a quote inside a cell must be doubled")
	case p.isWording(census):
		p.wording(line, separator, out)
	case line[0] == '#' && !p.fits(): // a comment
	case len(p.columns) == 0:
		out.rejectf("no header has come before this row; name the columns with `columns: [a, b]`, or have the device print a header")
	case !p.fits():
		out.rejectf("the row has %d cells, but the columns are %d: %s; check `columns` and `separator`, and quote cells that hold the separator",
			len(p.cells), len(p.columns), Excerpt(bytes.Join(p.columns, []byte(", "))))
	default:
		if len(p.columns) > 1 {
			p.separator = separator
		}
		p.row(out)
	}
}

func (p *CSV) row(out *Doc) {
	p.settled = true
	habits := p.habits
	for i := range p.columns {
		if cell := &p.cells[i]; cell.Kind == Raw && p.options.Decimal == 0 || cell.Kind == Number && habits&decimalPoints == 0 {
			habits |= shownBy(cell.Text[:numeralLength(cell.Text)])
		}
	}
	if p.options.Decimal == 0 {
		p.habits = habits
	}
	habits = p.habits
	for i, name := range p.columns {
		cell := p.cells[i]
		if cell.Kind == Raw || cell.Kind == Number && habits&decimalCommas != 0 && numeralLength(cell.Text) > 0 {
			cell.Kind, cell.Number = p.numeral(cell.Text[:numeralLength(cell.Text)])
		}
		cell.Name = name
		out.add(cell)
	}
	out.commit()
}

func (p *CSV) numeral(text []byte) (Kind, float64) {
	if p.habits == 0 && p.separator == ';' && bytes.IndexByte(text, ',') >= 0 {
		return decimalCommas.read(text) // spreadsheets use semicolons where the comma is the decimal mark
	}
	return p.habits.read(text)
}

// fits reports whether there is a cell for each column, and no value beyond them.
func (p *CSV) fits() bool {
	return len(p.cells) >= len(p.columns) && len(trimEmpty(p.cells)) <= len(p.columns)
}

func trimEmpty(cells []Item) []Item {
	for len(cells) > 0 && len(cells[len(cells)-1].Text) == 0 {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// detect gives the separator that a line seems to use.
func (p *CSV) detect(line []byte) byte {
	if p.options.Separator != 0 {
		return p.options.Separator
	}
	best, quoted := len(Separators)-1, false
	for _, c := range bytes.TrimSpace(line) {
		quoted = quoted != (c == '"')
		if i := bytes.IndexByte([]byte(Separators), c); i >= 0 && !quoted {
			best = min(best, i)
		}
	}
	return Separators[best]
}

// split fills p.cells, and reports whether the quotes were in order.
func (p *CSV) split(line []byte, separator byte, out *Doc) bool {
	p.cells = p.cells[:0]
	for more := true; more; {
		var text []byte
		if line = bytes.TrimLeft(line, " "); hasPrefix(line, `"`) {
			end := closingQuote(line)
			if end < 0 {
				p.cells = append(p.cells, Item{Text: line, Kind: Text})
				return false
			}
			var stray []byte
			text = undouble(line[1:end], out)
			if stray, line, more = bytes.Cut(line[end+1:], []byte{separator}); len(bytes.TrimSpace(stray)) > 0 {
				p.cells = append(p.cells, Item{Text: stray, Kind: Text})
				return false
			}
		} else {
			text, line, more = bytes.Cut(line, []byte{separator})
		}
		p.cells = append(p.cells, cellOf(bytes.TrimSpace(text)))
	}
	return true
}

// cellOf types a cell. It stays Raw if it is a numeral that needs the file's habits to be read.
func cellOf(text []byte) Item {
	kind, n := Coerce(text)
	if length := numeralLength(text); kind == Text && length > 0 {
		rest := text[length:]
		if unit := bytes.TrimSpace(rest); len(rest) == 0 || isUnit(unit) && !isLetter(rest[0]) {
			kind = Raw
		}
	}
	return Item{Text: text, Kind: kind, Number: n}
}

// closingQuote gives the index of the quote that ends the cell that text starts with, or -1.
func closingQuote(text []byte) int {
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			if !hasPrefix(text[i+1:], `"`) {
				return i
			}
			i++
		}
	}
	return -1
}

func undouble(text []byte, out *Doc) []byte {
	if bytes.IndexByte(text, '"') < 0 {
		return text
	}
	plain := out.arena
	for i := 0; i < len(text); i++ {
		if plain = append(plain, text[i]); text[i] == '"' {
			i++
		}
	}
	return out.own(plain)
}

// rowLength gives the index of the first line end that is outside a quoted cell.
func rowLength(text []byte) int {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n' || c == '\r':
			return i
		case c == '"' && opensCell(text[:i]):
			if end := closingQuote(text[i:]); end > 0 && closesCell(text[i+end+1:]) {
				i += end
			}
		}
	}
	return len(text)
}

// QuoteState says how a line of CSV ends, given whether it starts inside a quoted cell. It is
// not sound if text follows a closing quote.
func QuoteState(line []byte, inside bool) (endsInside, sound bool) {
	for i := 0; i < len(line); i++ {
		switch {
		case line[i] != '"':
		case !inside:
			inside = opensCell(line[:i])
		case hasPrefix(line[i+1:], `"`):
			i++
		case !closesCell(line[i+1:]):
			return false, false
		default:
			inside = false
		}
	}
	return inside, true
}

func opensCell(before []byte) bool {
	before = bytes.TrimRight(before, " ")
	return len(before) == 0 || isBoundary(before[len(before)-1])
}

func closesCell(after []byte) bool {
	after = bytes.TrimLeft(after, " ")
	return len(after) == 0 || isBoundary(after[0])
}

func isBoundary(c byte) bool { return bytes.IndexByte([]byte(Separators+"\r\n"), c) >= 0 }

// Save implements Stateful.
func (p *CSV) Save(w *wire.Writer) {
	w.Count(len(p.columns))
	for _, name := range p.columns {
		w.Blob(name)
	}
	w.Uint(uint64(p.separator))
	w.Bool(p.settled)
	w.Uint(uint64(p.habits))
}

// Load implements Stateful.
func (p *CSV) Load(r *wire.Reader) {
	p.columns = make([][]byte, r.Count())
	for i := range p.columns {
		p.columns[i] = slices.Clone(r.Blob())
	}
	p.separator = byte(r.Uint())
	p.settled = r.Bool()
	p.habits = habits(r.Uint()) & allHabits
}
