// Package sift finds the rows that a server will never take, when all it says is that it did
// not like a batch.
//
// A row is refused only if the server objects to it alone and shows that it takes other rows. So
// one bad row holds up nothing, and a server that objects to everything makes the sink keep
// everything. The proof may cost one row that is sent twice.
package sift

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"tidegate/record"
	"tidegate/sinks"
)

// maxSuspects is how many rows in a row may be objected to before the server must take one.
const maxSuspects = 8

// Objection is an error that the contents of a row may have caused.
type Objection struct {
	Cause   string
	Located bool // it concerns the first row that was not taken, not just any that was sent
	Certain bool // it names the row's own fault, so no proof is needed
}

func (o *Objection) Error() string { return o.Cause }

// Try sends rows once. It takes at least one or gives an error, and says how many leading rows
// were taken and how many bytes that cost.
type Try func(ctx context.Context, rows []record.Row) (taken int, bytes int64, err error)

// Sifter sends the batches of one open sink. Its zero value is ready.
type Sifter struct {
	witness []record.Row // the row last taken, if any
}

// Send is a sinks.Sink's Send.
func (s *Sifter) Send(ctx context.Context, rows []record.Row, try Try) (sinks.Receipt, error) {
	b := batch{Sifter: s, rows: rows, try: try}
	err := b.send(ctx)
	return b.receipt, err
}

type batch struct {
	*Sifter
	rows     []record.Row
	try      Try
	receipt  sinks.Receipt
	suspects []sinks.Refusal // the rows between receipt.Done and next
	anyTaken bool
}

func (b *batch) next() int { return b.receipt.Done + len(b.suspects) }

func (b *batch) send(ctx context.Context) error {
	for size := len(b.rows); b.next() < len(b.rows); {
		part := b.rows[b.next():min(b.next()+size, len(b.rows))]
		taken, bytes, err := b.try(ctx, part)
		b.receipt.Bytes += bytes
		if taken > 0 {
			b.convict()
			b.receipt.Done += taken
			b.witness, b.anyTaken = append(b.witness[:0], part[taken-1].Clone()), true
		}
		objection, objected := errors.AsType[*Objection](err)
		switch {
		case err == nil:
			size = min(2*size, len(b.rows))
		case !objected:
			return err
		case len(part) > 1 && !objection.Located:
			size = len(part) / 2
		default:
			if err := b.suspect(ctx, objection); err != nil {
				return err
			}
		}
	}
	if len(b.suspects) > 0 && !b.anyTaken {
		return b.prove(ctx)
	}
	b.convict()
	return nil
}

func (b *batch) suspect(ctx context.Context, objection *Objection) error {
	b.suspects = append(b.suspects, sinks.Refusal{Index: b.next(), Cause: objection.Cause})
	if objection.Certain && len(b.suspects) == 1 {
		b.convict()
	}
	if len(b.suspects) == maxSuspects {
		return b.prove(ctx)
	}
	return nil
}

// prove has the server take another row: one that it took before, or else one of those to come.
// That one is chosen at random, so that some try finds a good row if the batch has one.
func (b *batch) prove(ctx context.Context) error {
	other := b.witness
	if rest := b.rows[b.next():]; len(other) == 0 && len(rest) > 0 {
		other = rest[rand.N(len(rest)):][:1]
	}
	if len(other) > 0 {
		_, bytes, err := b.try(ctx, other)
		b.receipt.Bytes += bytes
		if err == nil {
			b.convict()
			return nil
		}
		if _, objected := errors.AsType[*Objection](err); !objected {
			return err
		}
	}
	return fmt.Errorf("no row is accepted, so all are kept until one is; check what the server expects: %s", b.suspects[0].Cause)
}

func (b *batch) convict() {
	b.receipt.Done = b.next()
	b.receipt.Refused = append(b.receipt.Refused, b.suspects...)
	b.suspects = b.suspects[:0]
}
