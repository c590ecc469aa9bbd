package timestamp

// scanAuto reads the dates that can mean only one thing: the year comes first, or the month has a name.
func scanAuto(stamp []byte) (c civil, f fault) {
	in := scanner{rest: stamp}
	if in.name(dayNames) != 0 {
		in.skip(", ")
	}
	switch digits := in.countDigits(); digits {
	case 4:
		c.scanYearFirst(&in)
	case 8, 14:
		c.year, c.month, c.day = in.number(4, 4), in.number(2, 2), in.number(2, 2)
	case 1, 2:
		if _, numeric := guessLayout(in.rest); numeric {
			return c, swappable
		}
		c.scanDayFirst(&in)
	default:
		c.scanMonthFirst(&in)
	}
	if len(in.rest) > 0 {
		in.skip("Tt_-, \t")
		c.scanTimeOfDay(&in)
		c.scanZone(&in)
	}
	if !in.done() {
		return c, unreadable
	}
	return c, sound
}

const dateSeparators = "-/. "

// scanYearFirst reads 2026-01-02, 2026/1/2, 2026-Jan-02 and Exif's 2026:01:02.
func (c *civil) scanYearFirst(in *scanner) {
	c.year = in.number(4, 4)
	separator := in.oneOf(dateSeparators + ":")
	if c.month = in.name(monthNames); c.month == 0 {
		c.month = in.number(1, 2)
	}
	in.require(separator != 0 && in.oneOf(dateSeparators+":") == separator)
	c.day = in.number(1, 2)
	in.require(!isDigit(in.peek()))
}

// scanDayFirst reads 2 Jan 2026, 02-Jan-2026 and a web log's 02/Jan/2026:.
func (c *civil) scanDayFirst(in *scanner) {
	c.day = in.number(1, 2)
	in.skip(dateSeparators)
	c.month = in.name(monthNames)
	in.skip(dateSeparators + ",")
	c.year = in.number(4, 4)
	in.require(c.month != 0 && !isDigit(in.peek()))
	in.oneOf(":")
}

// scanMonthFirst reads January 2, 2026, and C's Jan  2 15:04:05 2026.
func (c *civil) scanMonthFirst(in *scanner) {
	c.month = in.name(monthNames)
	in.skip(dateSeparators)
	c.day = in.number(1, 2)
	in.require(c.month != 0 && !isDigit(in.peek()))
	in.skip(dateSeparators + ",")
	if in.countDigits() == 4 {
		c.year = in.number(4, 4)
		return
	}
	c.scanTimeOfDay(in)
	c.scanZone(in)
	in.spaces()
	c.year = in.number(4, 4)
	in.require(len(in.rest) == 0)
}

// scanTimeOfDay reads 15:04, 3:04:05.25 PM and 150405.
func (c *civil) scanTimeOfDay(in *scanner) {
	if digits := in.countDigits(); digits == 4 || digits == 6 {
		c.hour, c.minute = in.number(2, 2), in.number(2, 2)
		if digits == 6 {
			c.scanSeconds(in)
		}
		return
	}
	c.hour = in.number(1, 2)
	in.require(in.oneOf(":") != 0)
	c.minute = in.number(1, 2) // sketches often print an RTC's numbers unpadded
	if in.oneOf(":") != 0 {
		c.scanSeconds(in)
	}
	in.spaces()
	c.scanHalf(in)
}

func (c *civil) scanSeconds(in *scanner) {
	c.second = in.number(1, 2)
	if len(in.rest) > 1 && isDigit(in.rest[1]) && in.oneOf(".,") != 0 {
		c.nanos = in.fraction()
	}
}

func (c *civil) scanHalf(in *scanner) {
	if in.word("am") || in.word("a.m.") {
		c.half = 'a'
	} else if in.word("pm") || in.word("p.m.") {
		c.half = 'p'
	}
}

// scanZone reads Z, +01:00, GMT+0100 or CET, if one is there. A name after an offset adds nothing.
func (c *civil) scanZone(in *scanner) {
	in.spaces()
	if c.hasOffset = in.word("z") || in.word("utc") || in.word("gmt"); !c.hasOffset {
		c.abbreviation = in.letters()
	}
	sign := in.oneOf("+-")
	if sign == 0 {
		return
	}
	hours, minutes := 0, 0
	if in.countDigits() == 3 {
		hours = in.number(1, 1)
	} else {
		hours = in.number(1, 2)
	}
	if in.oneOf(":") != 0 || isDigit(in.peek()) {
		minutes = in.number(2, 2)
	}
	in.require(hours < 24 && minutes < 60 && len(c.abbreviation) == 0)
	if c.hasOffset, c.offset = true, hours*3600+minutes*60; sign == '-' {
		c.offset = -c.offset
	}
	skipZoneName(in)
}

func skipZoneName(in *scanner) {
	name := *in
	name.spaces()
	if name.oneOf("([") != 0 {
		name.take(max(len(name.rest)-1, 0))
		name.require(name.oneOf(")]") != 0)
	} else {
		name.letters()
	}
	if name.done() {
		*in = name
	}
}

// guessLayout recognises a date of three numbers that does not start with its century, and gives
// the likeliest order. Even 25/12/2026 is refused: else a device would be understood from the
// 13th of each month and not before.
func guessLayout(stamp []byte) (order string, numeric bool) {
	in := scanner{rest: stamp}
	in.number(1, 2)
	in.require(in.oneOf("-/.") != 0)
	second := in.number(1, 2)
	in.require(in.oneOf("-/.") != 0)
	century := in.countDigits() == 4
	switch {
	case second > 12 && century:
		order = "mdY"
	case second > 12:
		order = "mdy"
	case century:
		order = "dmY"
	default:
		order = "dmy"
	}
	return order, !in.failed
}

// suggestLayout spells out guessLayout's order with the stamp's own punctuation.
func suggestLayout(stamp []byte) string {
	order, _ := guessLayout(stamp)
	order += "HMS"
	var text []byte
	for in := (scanner{rest: stamp}); len(in.rest) > 0 && order != ""; {
		if len(in.digits()) > 0 {
			text, order = append(text, '%', order[0]), order[1:]
		} else if next := in.oneOf("-/.:, T"); next != 0 {
			text = append(text, next)
		} else {
			break
		}
	}
	return string(text)
}
