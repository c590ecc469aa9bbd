package syntax

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// heading is the columns, with what is worked out from them once.
type heading struct {
	columns   [][]byte
	spellings map[string]string // by folded name
	wanted    bool              // the settings mention one of them
	listing   string            // for messages
}

func (p *CSV) setColumns(columns [][]byte) {
	p.heading = heading{columns: columns, spellings: map[string]string{}, listing: Excerpt(bytes.Join(columns, []byte(", ")))}
	for _, name := range columns {
		p.spellings[fold(string(name))] = string(name)
		p.wanted = p.wanted || len(columns) > 1 && slices.Contains(p.options.Names, string(name))
	}
}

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

// wording takes a line of words as the new header or as a row of text, skips it, or rejects it.
func (p *CSV) wording(line []byte, separator byte, out *Doc) {
	if p.repeatsColumns() {
		return
	}
	comment, fixed := line[0] == '#', len(p.options.Columns) > 0
	cells := trimEmpty(p.cells)
	if comment {
		cells[0].Text = bytes.TrimLeft(cells[0].Text, "# ")
	}
	names, familiar := p.respell(cells)
	switch {
	case fixed && familiar == len(p.columns) && len(names) == familiar:
		p.setColumns(names) // the user's columns in another order
	case familiar == 0 && !comment && p.isRowOfText():
		p.row(separator, out)
	case fixed && !p.settled:
	case !fixed && p.isHeader(len(names), familiar, comment):
		if p.settled && familiar == 0 {
			out.rejectf("%s is taken as the new header, though it shares no name with the last: %s; if it is none, set `columns`", Excerpt(line), p.listing)
		}
		p.setColumns(names)
		p.separator, p.settled, p.habits = separator, false, habitsOf(p.options.Decimal)
	case p.settled && !comment:
		out.rejectf("%s is neither a row nor a header with a known column; the columns stay as they were", Excerpt(line))
	}
}

// isRowOfText recognises a row such as "shed,open". Where rows have a time, there is none.
func (p *CSV) isRowOfText() bool {
	expected := p.settled && p.hasText || !p.settled && p.wanted && len(p.options.Columns) == 0
	return expected && p.options.TimeField == "" && len(p.columns) > 1 && p.fits() && !areUnits(p.cells) && !slices.ContainsFunc(p.cells, isPhrase)
}

// isHeader decides whether the line replaces the columns. Until a row has come, the newest
// wording wins, which passes over titles. After that it must look like a header.
func (p *CSV) isHeader(names, familiar int, comment bool) bool {
	switch {
	case names == 1 && len(p.columns) > 1:
		return false
	case familiar > 0:
		return true
	case p.wanted, comment && names == 1:
		return false
	case !p.settled:
		return !p.fits() || !areUnits(p.cells)
	}
	// One word in several cells, as in "low,low", is a row too.
	return !comment && names > 1 && !slices.ContainsFunc(p.cells, isPhrase) && !slices.ContainsFunc(p.cells, isFailure) &&
		!bytes.Equal(p.cells[0].Text, p.cells[1].Text)
}

// isFailure recognises what sketches print in place of a value.
func isFailure(cell Item) bool {
	switch fold(string(cell.Text)) {
	case "error", "err", "fail", "failed", "failure", "fault", "timeout", "invalid", "none", "nodata", "missing", "unknown", "offline", "disconnected":
		return true
	}
	return false
}

func isPhrase(cell Item) bool { return bytes.ContainsAny(cell.Text, " !?:") }

// areUnits recognises the row of units that some loggers put under their header.
func areUnits(cells []Item) bool {
	return !slices.ContainsFunc(cells, func(cell Item) bool {
		return len(cell.Text) > 0 && !isUnit(cell.Text) && strings.IndexByte("-[(", cell.Text[0]) < 0
	})
}

// respell makes unique names of a header's cells. Where the settings or the last header have
// the same name in another spelling, that is kept; familiar counts those.
func (p *CSV) respell(cells []Item) (names [][]byte, familiar int) {
	written := map[string]bool{}
	for _, cell := range cells {
		written[string(cell.Text)] = true
	}
	uses := map[string]int{}
	for i, cell := range cells {
		name := strings.Join(strings.Fields(string(cell.Text)), " ")
		if name == "" {
			name = "column" + strconv.Itoa(i+1)
		} else if spelling, ok := p.knownSpelling(name); ok && (spelling == name || !written[spelling]) {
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

func (p *CSV) knownSpelling(name string) (string, bool) {
	folded := fold(name)
	if spelling, ok := p.spellings[folded]; ok && (p.settled || len(p.options.Columns) > 0) {
		return spelling, true
	}
	if i := slices.IndexFunc(p.options.Names, func(known string) bool { return fold(known) == folded }); i >= 0 {
		return p.options.Names[i], true
	}
	return "", false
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
