package sinks

import (
	"context"
	"slices"

	"tidegate/record"
)

// Each try at a proof offers as many new rows as all those before it did, within these bounds.
const fewestScouts, mostScouts = 8, 256

// proof tells bad rows from a server that refuses everything: a suspect is refused only once the
// server has taken another row. That is the row it took last or, failing that, the first of those
// to come that it will take. They are tried in order, so none overtakes a row that is yet to be tried.
type proof struct {
	witness []record.Row // the row last taken, if any

	scouted int         // so many leading rows have been objected to
	fetched int         // from Queue.Ahead
	scout   *record.Row // the last of those, while it has had no answer

	delivered string // the id of a scout that was taken, until its turn comes
	vouched   int    // so many rows before it need no further proof
}

// searching reports whether the first row is likely a bad one, and so is best sent alone.
func (p *proof) searching() bool { return p.scouted > 0 || p.vouched > 0 }

// advance follows the commit of a receipt for these rows.
func (p *proof) advance(rows []record.Row, receipt Receipt) {
	if receipt.Done == 0 {
		return
	}
	p.scouted, p.fetched, p.scout = 0, 0, nil
	p.vouched = max(p.vouched-receipt.Done, 0)
	for i := receipt.Done - 1; i >= 0; i-- {
		if !slices.ContainsFunc(receipt.Refused, func(r Refusal) bool { return r.Index == i }) {
			*p = proof{witness: append(p.witness[:0], rows[i].Clone())}
			return
		}
	}
}

// judge follows a send that ended with suspects, and gives how many rows it set aside. If the
// server takes no row at all, the error is the objection.
func (d *delivery) judge(ctx context.Context, sink Sink, rows []record.Row, suspects []string, objection error) (done int, err error) {
	proven, err := d.prove(ctx, sink, len(suspects))
	if proven {
		return d.commit(rows, refusalOf(suspects)), nil
	}
	if err != nil {
		return 0, err
	}
	if found, err := d.search(ctx, sink, len(suspects)); found || err != nil {
		return 0, err
	}
	return 0, objection
}

// prove reports whether the server is known to take other rows than these leading suspects.
func (d *delivery) prove(ctx context.Context, sink Sink, suspects int) (proven bool, err error) {
	if proven = d.proof.vouched >= suspects; proven || len(d.proof.witness) == 0 {
		return proven, nil
	}
	return d.takes(ctx, sink, d.proof.witness)
}

// search offers some more of the rows behind the suspects, until one is taken. Those before it
// then get another try, since the server may have been mended meanwhile.
func (d *delivery) search(ctx context.Context, sink Sink, suspects int) (found bool, err error) {
	p := &d.proof
	p.scouted = max(p.scouted, suspects)
	for range min(max(p.scouted, fewestScouts), mostScouts) {
		for ; p.fetched <= p.scouted; p.fetched++ {
			if p.scout = d.queue.Ahead(); p.scout == nil {
				return false, nil
			}
		}
		if found, err = d.takes(ctx, sink, []record.Row{*p.scout}); found {
			p.delivered, p.vouched = p.scout.ID, p.scouted
		}
		if found || err != nil {
			return found, err
		}
		p.scouted++
	}
	return false, nil
}

// takes offers a row out of its turn. An objection to it is no error.
func (d *delivery) takes(ctx context.Context, sink Sink, row []record.Row) (bool, error) {
	if err := d.pace(ctx); err != nil {
		return false, err
	}
	receipt, err := d.offer(ctx, sink, row)
	d.monitor.count(Receipt{Bytes: receipt.Bytes})
	if receipt.Done > 0 || len(receipt.Suspects) > 0 {
		return receipt.Done > len(receipt.Refused), nil
	}
	return false, err
}

// refusalOf gives the receipt that sets suspects aside.
func refusalOf(suspects []string) Receipt {
	receipt := Receipt{Done: len(suspects)}
	for i, cause := range suspects {
		receipt.Refused = append(receipt.Refused, Refusal{i, cause})
	}
	return receipt
}
