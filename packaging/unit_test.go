// Package packaging holds the files of the packages, and tests of them that need no root.
package packaging

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// unitValues gives the words of a key in the service unit.
func unitValues(t *testing.T, key string) (words []string) {
	t.Helper()
	unit, err := os.ReadFile("tidegate.service")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(unit)) {
		if value, found := strings.CutPrefix(line, key+"="); found {
			words = append(words, strings.Fields(value)...)
		}
	}
	return words
}

// By default Go's runtime ends a panic, and the watchdog's SIGABRT, with the status of a wrong config.
func TestTheServiceIsRestartedAfterACrash(t *testing.T) {
	const variable = "TIDEGATE_TEST_CRASH"
	if how := os.Getenv(variable); how != "" {
		_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) // as the unit does
		if how == "watchdog" {
			_ = syscall.Kill(os.Getpid(), syscall.SIGABRT) // if it fails, so does the parent
			time.Sleep(time.Minute)
			return
		}
		panic(how)
	}
	for _, how := range []string{"panic", "watchdog"} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(unitValues(t, "Environment"), variable+"="+how)
		err := child.Run()
		if err == nil || child.ProcessState == nil || slices.Contains(unitValues(t, "RestartPreventExitStatus"), strconv.Itoa(child.ProcessState.ExitCode())) {
			t.Errorf("%s ends with %v, after which systemd would not restart the service", how, err)
		}
	}
	if !slices.Equal(unitValues(t, "LimitCORE"), []string{"0"}) {
		t.Error("a crash would write the secrets into a core file")
	}
}
