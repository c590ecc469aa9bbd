package preset_test

import (
	"path/filepath"
	"testing"

	"tidegate/sensors/internal/sample"
	"tidegate/sensors/preset"
)

func TestEachPresetReadsItsSample(t *testing.T) {
	for _, name := range preset.Names() {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", name+".txt")
			if first := sample.Read(t, path)[0]; first.Rest != "{preset: "+name+"}" {
				t.Errorf("%s must start with the preset as it comes, not with %s", path, first.Rest)
			}
			if sample.Run(t, path) == 0 {
				t.Errorf("%s shows no reading", path)
			}
		})
	}
}

func TestUnknownPresetHasNoText(t *testing.T) {
	if text := preset.Text("../preset"); text != nil {
		t.Errorf("got %q", text)
	}
}
