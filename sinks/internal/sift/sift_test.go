package sift

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"tidegate/record"
)

// server takes a batch only if it holds no bad row. Rows are told apart by their Time.
type server struct {
	bad      func(n int) bool
	failure  func() error
	taken    []int
	requests int
}

func (s *server) try(_ context.Context, rows []record.Row) (int, int64, error) {
	if s.requests++; s.failure != nil {
		if err := s.failure(); err != nil {
			return 0, 1, err
		}
	}
	if slices.ContainsFunc(rows, func(r record.Row) bool { return s.bad(int(r.Time)) }) {
		return 0, 1, &Objection{Cause: "bad"}
	}
	for _, row := range rows {
		s.taken = append(s.taken, int(row.Time))
	}
	return len(rows), 1, nil
}

func numbered(count int) []record.Row {
	rows := make([]record.Row, count)
	for i := range rows {
		rows[i].Time = record.Time(i)
	}
	return rows
}

func TestOneBadRowCostsFewRequestsAndNoRepeat(t *testing.T) {
	for bad := range 512 {
		s := &server{bad: func(n int) bool { return n == bad }}
		receipt, err := new(Sifter).Send(t.Context(), numbered(512), s.try)
		if err != nil || receipt.Done != 512 || len(receipt.Refused) != 1 || receipt.Refused[0].Index != bad {
			t.Fatalf("row %d: %+v, %v", bad, receipt, err)
		}
		if len(s.taken) != 511 || !slices.IsSorted(s.taken) || s.requests > 40 || receipt.Bytes != int64(s.requests) {
			t.Fatalf("row %d: %d requests gave %v", bad, s.requests, s.taken)
		}
	}
}

func TestAServerThatTurnsToRefusingEverythingCostsNoRow(t *testing.T) {
	for _, count := range []int{1, 7, 8, 9, 512} {
		var sifter Sifter
		s := &server{bad: func(int) bool { return false }}
		if _, err := sifter.Send(t.Context(), numbered(1), s.try); err != nil {
			t.Fatal(err)
		}
		s.bad = func(int) bool { return true }
		if receipt, err := sifter.Send(t.Context(), numbered(count), s.try); err == nil || receipt.Done > 0 || s.requests > 20 {
			t.Errorf("%d rows: %d requests gave %+v, %v", count, s.requests, receipt, err)
		}
	}
}

func TestExactlyTheBadRowsAreRefused(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		rows, share := numbered(100), random.Float64()
		var bad, refused []int
		for n := range len(rows) - 1 {
			if random.Float64() < share {
				bad = append(bad, n)
			}
		}
		s := &server{bad: func(n int) bool { return slices.Contains(bad, n) }, failure: func() error {
			if random.IntN(50) == 0 {
				return errors.New("outage")
			}
			return nil
		}}
		for sends := 0; len(rows) > 0; sends++ {
			receipt, _ := new(Sifter).Send(t.Context(), rows, s.try)
			for _, refusal := range receipt.Refused {
				refused = append(refused, int(rows[:receipt.Done][refusal.Index].Time))
			}
			if rows = rows[receipt.Done:]; sends > 100_000 {
				t.Fatalf("seed %d: stuck with %d rows", seed, len(rows))
			}
		}
		slices.Sort(s.taken)
		if !slices.Equal(refused, bad) || len(slices.Compact(s.taken)) != 100-len(bad) {
			t.Fatalf("seed %d: refused %v, want %v; taken %v", seed, refused, bad, s.taken)
		}
	}
}
