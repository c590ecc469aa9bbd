// Package settle finds the rows to blame when a server refuses a whole batch for one row's
// fault. A row counts as refused only if it was refused when sent alone, rows are tried in
// order, and one that got through is not sent again.
package settle

import (
	"errors"

	"tidegate/sinks"
)

type refusal struct{ error }

// Refusal marks err as one that a row's contents may have caused.
func Refusal(err error) error { return refusal{err} }

// Try sends the rows with these indexes, and gives an error or nil for each.
type Try func(indexes []int) []error

// Rows tries count rows, and then halves of those that met a Refusal. Any other error ends it.
func Rows(count int, try Try) (sinks.Receipt, error) {
	indexes := make([]int, count)
	for i := range indexes {
		indexes[i] = i
	}
	s := search{try: try, settled: make([]bool, count)}
	err := s.narrow(indexes)

	var receipt sinks.Receipt
	for receipt.Done < count && s.settled[receipt.Done] {
		receipt.Done++
	}
	receipt.Refused = s.refused
	return receipt, err
}

type search struct {
	try     Try
	settled []bool
	refused []sinks.Refusal // all before the first row that is not settled
}

func (s *search) narrow(indexes []int) error {
	if len(indexes) == 0 {
		return nil
	}
	var suspects []int
	var failure error
	for n, err := range s.try(indexes) {
		switch i := indexes[n]; {
		case err == nil:
			s.settled[i] = true
		case !errors.As(err, new(refusal)):
			if failure == nil {
				failure = err
			}
		case len(indexes) == 1:
			s.settled[i] = true
			s.refused = append(s.refused, sinks.Refusal{Index: i, Cause: err.Error()})
		default:
			suspects = append(suspects, i)
		}
	}
	if failure != nil {
		return failure
	}
	half := len(suspects) / 2
	if err := s.narrow(suspects[:half]); err != nil {
		return err
	}
	return s.narrow(suspects[half:])
}
