package settle

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// The server stores a batch up to its first bad row or none of it, and goes down after some tries.
func TestEveryRowIsStoredOnceOrBlamedRightly(t *testing.T) {
	down := errors.New("down")
	rapid.Check(t, func(t *rapid.T) {
		bad := rapid.SliceOf(rapid.SampledFrom([]bool{false, false, false, true})).Draw(t, "bad")
		atomic := rapid.Bool().Draw(t, "atomic")
		triesLeft := rapid.IntRange(0, 2*len(bad)+2).Draw(t, "tries")

		var stored []int
		receipt, err := Rows(len(bad), func(indexes []int) []error {
			if triesLeft--; triesLeft < 0 {
				return slices.Repeat([]error{down}, len(indexes))
			}
			taken := slices.IndexFunc(indexes, func(i int) bool { return bad[i] })
			if taken < 0 {
				taken = len(indexes)
			} else if atomic {
				taken = 0
			}
			stored = append(stored, indexes[:taken]...)
			return append(make([]error, taken), slices.Repeat([]error{Refusal(errors.New("bad"))}, len(indexes)-taken)...)
		})

		if (triesLeft < 0) != errors.Is(err, down) || (err == nil) != (receipt.Done == len(bad)) {
			t.Fatalf("done %d of %d with %d tries left, and error %v", receipt.Done, len(bad), triesLeft, err)
		}
		var wantStored, wantRefused, refused []int
		for i := range receipt.Done {
			if bad[i] {
				wantRefused = append(wantRefused, i)
			} else {
				wantStored = append(wantStored, i)
			}
		}
		for _, r := range receipt.Refused {
			refused = append(refused, r.Index)
		}
		if !slices.Equal(stored, wantStored) || !slices.Equal(refused, wantRefused) {
			t.Fatalf("stored %v and refused %v, want %v and %v", stored, refused, wantStored, wantRefused)
		}
	})
}
