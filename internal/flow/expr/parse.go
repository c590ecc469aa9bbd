package expr

import (
	"slices"
	"strings"
	"time"

	"tidegate/internal/flow/graph"
)

// The limits of one expression.
const (
	MaxLength = 4096 // bytes
	MaxDepth  = 32   // of brackets, calls, signs and powers inside each other
)

// quotesHint is for an expression that stops short: in `{d: dew_point(t, rh)}` it is "dew_point(t".
const quotesHint = `. If it is all there, YAML has cut it at a comma or a #: put double quotes around the whole expression`

type operator uint8

const (
	opConstant operator = iota
	opName
	opList
	opIf
	opElse // ??
	opPrevious

	// Those from here on give only numbers.
	opCall
	opHas
	opSince
	opCurve
	opClock
	opNegate
	opPower
	opRemainder
	opTimes // the first of plain arithmetic
	opDivide
	opPlus
	opMinus // the last of plain arithmetic
	opEqual
	opUnequal
	opLess
	opAtMost
	opGreater
	opAtLeast
	opIn
	opNot
	opAnd
	opOr
)

// How tightly operators bind, loosest first.
const (
	orLevel = iota + 1
	andLevel
	notLevel
	compareLevel
	elseLevel
	sumLevel
	productLevel
	signLevel
	powerLevel
)

var infixes = [...]struct {
	text  string
	op    operator
	level int
}{
	{"or", opOr, orLevel}, {"and", opAnd, andLevel},
	{"==", opEqual, compareLevel}, {"!=", opUnequal, compareLevel}, {"<", opLess, compareLevel}, {"<=", opAtMost, compareLevel},
	{">", opGreater, compareLevel}, {">=", opAtLeast, compareLevel}, {"in", opIn, compareLevel}, {"not", opIn, compareLevel},
	{"??", opElse, elseLevel}, {"+", opPlus, sumLevel}, {"-", opMinus, sumLevel},
	{"*", opTimes, productLevel}, {"/", opDivide, productLevel}, {"%", opRemainder, productLevel}, {"^", opPower, powerLevel},
}

// node is one operation of a parsed expression.
type node struct {
	op       operator
	slot     int // of its name; for opList, of its items
	args     []*node
	constant value
	function *function
	zone     *time.Location // for opClock, unless an argument gives it
	at       int
}

// parser reads one expression. After its first fault it sees only the end, and so unwinds.
type parser struct {
	scope  *scope
	local  func() *time.Location
	tokens []token
	depth  int
	fault  *fault
}

func (p *parser) parse(source string) *node {
	if len(source) > MaxLength {
		p.fault = faultAt(0, "an expression may have %d bytes; compute a part of it as a field of its own", MaxLength)
	} else {
		p.tokens, p.fault = split(source)
	}
	root := p.expression(orLevel)
	switch t := p.peek(); {
	case t.kind == endToken:
	case t.kind == nameToken && slices.Contains([]string{"and", "or", "not", "in"}, strings.ToLower(t.text)):
		p.failf(t.at, "write `%s` in small letters", strings.ToLower(t.text))
	default:
		p.failf(t.at, "expected an operator or the end, not %s; put backticks around a name with spaces or signs in it", t)
	}
	return root
}

func (p *parser) failf(at int, format string, args ...any) {
	if p.fault == nil {
		p.fault = faultAt(at, format, args...)
	}
}

func (p *parser) peek() token {
	if p.fault != nil {
		return token{}
	}
	return p.tokens[0]
}

func (p *parser) next() token {
	t := p.peek()
	if t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) take(symbol string) bool {
	t := p.peek()
	if t.kind != symbolToken || t.text != symbol {
		return false
	}
	p.next()
	return true
}

func (p *parser) infix() (op operator, level int) {
	if t := p.peek(); t.kind == symbolToken {
		for _, in := range infixes {
			if in.text == t.text {
				return in.op, in.level
			}
		}
	}
	return 0, 0
}

// expression reads operands that are joined by operators of this level or a tighter one.
func (p *parser) expression(least int) *node {
	left, compared := p.operand(least), false
	for {
		op, level := p.infix()
		if level < least {
			return left
		}
		t := p.next()
		if level == compareLevel && compared {
			p.failf(t.at, "comparisons cannot be chained; write `1 < x and x < 5`")
		}
		if t.text == "not" && !p.take("in") {
			p.failf(t.at, "`not` goes before a test; write `!=`, `not in` or `and not`")
		}
		var right *node
		if op == opPower {
			right = p.nested(signLevel) // so 2 ^ -1 is a half, and powers go from right to left
		} else {
			right = p.expression(level + 1)
		}
		if op == opIn && right.op == opConstant && right.constant.kind != isList {
			p.failf(right.at, "`in` needs a list; write one such as [1, 2]")
		}
		left, compared = &node{op: op, args: []*node{left, right}, at: left.at}, level == compareLevel
		if t.text == "not" {
			left = &node{op: opNot, args: []*node{left}, at: left.at}
		}
	}
}

func (p *parser) nested(least int) *node {
	if p.depth++; p.depth > MaxDepth {
		p.failf(p.peek().at, "an expression may be %d levels deep; compute a part of it as a field of its own", MaxDepth)
	}
	n := p.expression(least)
	p.depth--
	return n
}

func (p *parser) operand(least int) *node {
	t := p.peek()
	switch {
	case p.take("-"):
		n := p.nested(signLevel)
		if n.op == opConstant && n.constant.kind == isNumber {
			return &node{constant: numberValue(-n.constant.number), at: t.at}
		}
		return &node{op: opNegate, args: []*node{n}, at: t.at}
	case least <= notLevel && p.take("not"):
		return &node{op: opNot, args: []*node{p.nested(notLevel)}, at: t.at}
	case p.take("("):
		items := p.items(t, ")")
		if len(items) == 1 {
			return items[0]
		}
		p.failf(t.at, "round brackets hold one value; write a list as [1, 2], and a decimal with a point")
	case p.take("["):
		return p.list(t)
	case t.kind == numberToken:
		return &node{constant: numberValue(p.next().number), at: t.at}
	case t.kind == textToken:
		return &node{constant: textValue(p.next().text), at: t.at}
	case t.kind == nameToken:
		p.next()
		if open := p.peek(); p.take("(") {
			return p.call(t, p.items(open, ")"))
		}
		return &node{op: opName, slot: p.scope.slot(t.text), at: t.at}
	case t.kind == endToken:
		p.failf(t.at, "the expression ends where a value should follow; add one%s", quotesHint)
	default:
		p.failf(t.at, "expected a number, a text or a name, not %s; add one, or brackets around what follows", t)
	}
	return &node{constant: absent()}
}

// items reads what stands between brackets, after the first of them.
func (p *parser) items(open token, closing string) (items []*node) {
	for !p.take(closing) && p.fault == nil {
		switch t := p.peek(); {
		case t.kind == endToken:
			p.failf(open.at, "this %s is never closed; add `%s`%s", open, closing, quotesHint)
		case len(items) > 0 && !p.take(","):
			p.failf(t.at, "expected an operator, a comma or `%s`, not %s; add one", closing, t)
		default:
			items = append(items, p.nested(orLevel))
		}
	}
	return items
}

func (p *parser) list(open token) *node {
	n := &node{op: opList, args: p.items(open, "]"), at: open.at}
	if slices.ContainsFunc(n.args, func(item *node) bool { return item.op != opConstant }) {
		n.slot, p.scope.lists = p.scope.lists, p.scope.lists+1
		return n
	}
	items := make([]graph.Value, len(n.args))
	for i, item := range n.args {
		items[i] = item.constant.item()
	}
	return &node{constant: listValue(items), at: open.at}
}
