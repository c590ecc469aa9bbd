package calendar

import "testing"

func TestTenYearsIsTheLongestLengthInEveryUnit(t *testing.T) {
	for text, allowed := range map[string]bool{"521w": true, "522w": false, "120mo": true, "121mo": false, "10y": true, "11y": false} {
		if _, err := ParseLength(text); (err == nil) != allowed {
			t.Errorf("%s: got the error %v", text, err)
		}
	}
}
