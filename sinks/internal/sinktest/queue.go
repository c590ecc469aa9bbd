package sinktest

import (
	"context"
	"slices"
	"sync"

	"tidegate/record"
	"tidegate/sinks"
)

// Queue is a sinks.Queue in memory. Its zero value is empty, and it is safe for concurrent use.
type Queue struct {
	mu      sync.Mutex
	rows    []record.Row
	refused []Refused
	mark    []byte
	ahead   int
	added   chan struct{} // closed by the next Add, if a Wait needs that
}

// Refused is a row that was set aside.
type Refused struct{ ID, Cause string }

// Add appends rows.
func (q *Queue) Add(rows ...record.Row) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.rows = append(q.rows, rows...)
	if q.added != nil {
		close(q.added)
		q.added = nil
	}
}

// Len gives the number of waiting rows.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.rows)
}

// Refused gives the rows that were set aside.
func (q *Queue) Refused() []Refused {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.refused)
}

// Wait is part of sinks.Queue.
func (q *Queue) Wait(ctx context.Context) error {
	q.mu.Lock()
	if len(q.rows) > 0 {
		q.mu.Unlock()
		return nil
	}
	added := make(chan struct{})
	q.added = added
	q.mu.Unlock()
	select {
	case <-added:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Peek is part of sinks.Queue.
func (q *Queue) Peek(limit int) []record.Row {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.rows[:min(limit, len(q.rows))]
}

// Ahead is part of sinks.Queue.
func (q *Queue) Ahead() *record.Row {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ahead == len(q.rows) {
		return nil
	}
	q.ahead++
	return &q.rows[q.ahead-1]
}

// Commit is part of sinks.Queue.
func (q *Queue) Commit(receipt sinks.Receipt) {
	q.mu.Lock()
	defer q.mu.Unlock()
	done := q.rows[:receipt.Done]
	for _, refusal := range receipt.Refused {
		q.refused = append(q.refused, Refused{done[refusal.Index].ID, refusal.Cause})
	}
	q.rows, q.ahead = q.rows[receipt.Done:], 0
	if receipt.Mark != nil {
		q.mark = slices.Clone(receipt.Mark)
	}
}

// Mark is part of sinks.Queue.
func (q *Queue) Mark() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.mark
}
