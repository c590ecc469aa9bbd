package pulsar

import (
	"context"
	"errors"
	"log/slog"
	"strings"
)

// warnings is the client's log handler. The client reports a refused token, a bad certificate,
// a lost connection and a refused message only as warnings, while its calls wait for their
// timeout and then give no cause. So a warning ends the connection's context, as its cause.
type warnings struct {
	fail   context.CancelCauseFunc
	detail string // the error that was attached to this logger
}

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level == slog.LevelWarn }

func (w warnings) WithGroup(string) slog.Handler { return w }

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		if attr.Key == "error" {
			w.detail = ": " + attr.Value.String()
		}
	}
	return w
}

func (w warnings) Handle(_ context.Context, r slog.Record) error {
	w.fail(errors.New(strings.TrimRight(r.Message, ". ") + w.detail))
	return nil
}
