package timestamp

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestTheShortCutAgreesWithTheLongWay(t *testing.T) {
	stamps := []string{"", "0", "000", "1", "99999999999", "100000000000", "9223372036", "9223372037", "9223372036854775807", "20260102150405", "1e3", "-1"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		stamps = append(stamps, strconv.FormatUint(random.Uint64()>>random.IntN(64), 10))
	}
	taken := 0
	for _, stamp := range stamps {
		for u := bySize; u <= nanoseconds; u++ {
			if got, ok := plainEpoch([]byte(stamp), u); ok {
				taken++
				if want, f := (&Settings{unit: u}).instants([]byte(stamp)); f != sound || want != only(got) {
					t.Errorf("%q in %v: got %d, want %v with fault %d", stamp, u, got, want, f)
				}
			}
		}
	}
	if taken < len(stamps) {
		t.Errorf("the short cut was taken only %d times", taken)
	}
}
