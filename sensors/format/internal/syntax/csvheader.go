package syntax

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// census counts a line's cells by what they hold.
type census struct {
	empty    int
	data     int // numbers and dates
	keywords int // switches, nan and the like, which can also be the names of columns
	words    int
	timeName bool // a cell is the name of the time column
}

func (p *CSV) census() (c census) {
	for _, cell := range p.cells {
		switch {
		case len(cell.Text) == 0:
			c.empty++
		case cell.Kind == Text && !isDate(cell.Text):
			c.words++
			c.timeName = c.timeName || bytes.EqualFold(cell.Text, []byte(p.options.TimeField))
		case cell.Kind == NoValue || isLetter(cell.Text[0]):
			c.keywords++
		default:
			c.data++
		}
	}
	return c
}

func isDate(text []byte) bool {
	digits := countDigits(text)
	return digits > 0 && digits+1 < len(text) && strings.IndexByte("-/.:T", text[digits]) >= 0 && isDigit(text[digits+1])
}

// isWording reports whether the line is a header, a title or prose, and not a row.
func (p *CSV) isWording(c census) bool {
	if c.timeName || c.data > 0 || c.words == 0 {
		return c.timeName
	}
	return c.keywords == 0 || !p.fits() || p.repeatsColumns()
}

func (p *CSV) repeatsColumns() bool {
	cells := trimEmpty(p.cells)
	return slices.EqualFunc(cells, p.columns, func(cell Item, name []byte) bool { return bytes.EqualFold(cell.Text, name) })
}

// wording takes a line that is not a row as the new header, skips it, or rejects it.
func (p *CSV) wording(line []byte, separator byte, out *Doc) {
	if p.repeatsColumns() {
		return
	}
	comment := line[0] == '#'
	cells := trimEmpty(p.cells)
	if comment {
		cells[0].Text = bytes.TrimLeft(cells[0].Text, "# ")
	}
	names, familiar := p.respell(cells)
	switch {
	case len(p.options.Columns) > 0 && familiar == len(p.columns) && len(names) == familiar:
		p.columns = names // the user's columns in another order
	case len(p.options.Columns) > 0 && (p.fits() || !p.settled):
	case len(p.options.Columns) == 0 && p.isHeader(names, familiar, comment):
		p.columns, p.separator, p.settled = names, separator, false
		p.habits = habitsOf(p.options.Decimal)
	case p.settled && !comment:
		out.rejectf("%s is neither a row nor a header with a known column; the columns stay as they were", Excerpt(line))
	}
}

// isHeader decides whether names replace the columns. Until a row has come, the newest wording
// wins, which passes over titles. After that it must look like a header.
func (p *CSV) isHeader(names [][]byte, familiar int, comment bool) bool {
	switch {
	case familiar > 0:
		return len(names) > 1 || len(p.columns) <= 1
	case comment && len(names) == 1, len(names) == 1 && len(p.columns) > 1:
		return false
	case !p.settled:
		return !p.hasWantedColumn() && (!p.fits() || !areUnits(p.cells))
	}
	isPhrase := func(name []byte) bool { return bytes.ContainsAny(name, " !?:") }
	return !comment && len(names) > 1 && !p.hasWantedColumn() && !slices.ContainsFunc(names, isPhrase)
}

func (p *CSV) hasWantedColumn() bool {
	return len(p.columns) > 1 && slices.ContainsFunc(p.columns, func(name []byte) bool {
		return slices.Contains(p.options.Names, string(name))
	})
}

// areUnits recognises the row of units that some loggers put under their header.
func areUnits(cells []Item) bool {
	return !slices.ContainsFunc(cells, func(cell Item) bool {
		return len(cell.Text) > 0 && !isUnit(cell.Text) && strings.IndexByte("-[(", cell.Text[0]) < 0
	})
}

// respell makes unique names of a header's cells. Where the settings or the last header have
// the same name in another spelling, that is kept; familiar counts those.
func (p *CSV) respell(cells []Item) (names [][]byte, familiar int) {
	known, written := map[string]string{}, map[string]bool{}
	if p.settled || len(p.options.Columns) > 0 {
		for _, name := range p.columns {
			known[fold(string(name))] = string(name)
		}
	}
	for _, name := range p.options.Names {
		if _, taken := known[fold(name)]; !taken {
			known[fold(name)] = name
		}
	}
	for _, cell := range cells {
		written[string(cell.Text)] = true
	}
	uses := map[string]int{}
	for i, cell := range cells {
		name := strings.Join(strings.Fields(string(cell.Text)), " ")
		if name == "" {
			name = "column" + strconv.Itoa(i+1)
		} else if spelling, ok := known[fold(name)]; ok && (spelling == name || !written[spelling]) {
			name = spelling
			familiar++
		}
		for base := name; uses[name] > 0; {
			uses[base]++
			name = base + "_" + strconv.Itoa(uses[base])
		}
		uses[name]++
		names = append(names, []byte(name))
	}
	return names, familiar
}

// fold gives a name without what people vary: letter case, and how words are joined.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
