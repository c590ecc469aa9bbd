// Package influx is the sink for InfluxDB 1.x, 2.x and 3, and for VictoriaMetrics. It speaks
// their shared write API itself, since the official clients bring their own buffers and retries.
//
// A point that is written again replaces itself. So a batch that a server stored in part, as 1.x
// does, can be split and sent again like one of which it stored nothing.
package influx

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tidegate/record"
	"tidegate/sinks"
	"tidegate/sinks/encoding"
	"tidegate/sinks/internal/post"
	"tidegate/sinks/internal/sift"
)

func (d destination) Open(context.Context, sinks.Env) (sinks.Sink, error) {
	s := &sink{origin: d.Origin, encoder: encoding.New(encoding.Influx), undecided: d.openRows == openAuto}
	s.encoder.TagOpen = d.openRows == openApart
	format := post.Format{
		Encoder: s.encoder, ContentType: "text/plain; charset=utf-8", GzipFrom: d.gzipFrom, Locate: d.locate,
		Credentials: "`username` and `password`, or `token`, and the right to write there",
		Place:       "`url`, and that the `database` exists: CREATE DATABASE makes it",
	}
	if d.bucket != "" {
		format.Place = "`url` and `org`, and that the `bucket` exists"
	}
	var err error
	if s.client, err = post.Open(d.Endpoint, format); err != nil {
		return nil, err
	}
	return s, nil
}

type sink struct {
	origin    string
	client    *post.Client
	encoder   *encoding.Encoder
	undecided bool // it is not yet known whether the server can overwrite an open row
}

func (s *sink) Close() error { return s.client.Close() }

func (s *sink) Send(ctx context.Context, rows []record.Row) (sinks.Receipt, error) {
	if s.undecided && slices.ContainsFunc(rows, func(r record.Row) bool { return r.Marks&record.Open != 0 }) {
		// Any answer to an empty write tells which server this is.
		if _, _, err := s.try(ctx, nil); s.undecided {
			return sinks.Receipt{}, err
		}
	}
	return sift.Send(ctx, rows, s.try)
}

func (s *sink) try(ctx context.Context, rows []record.Row) (int, int64, error) {
	reply, err := s.client.Post(ctx, rows)
	objection, objected := errors.AsType[*sift.Objection](err)
	if s.undecided && (err == nil || objected) {
		// VictoriaMetrics signs its replies so. It keeps every sample of a time, or the greatest.
		s.undecided, s.encoder.TagOpen = false, reply.Header.Get("X-Server-Hostname") != ""
	}
	switch {
	case objected:
		objection.Certain = namesThePoint(objection.Cause)
	case err == nil && len(rows) > 0 && isWebPage(reply):
		err = fmt.Errorf("%s answered with a web page, as a login portal or InfluxDB's own interface would; "+
			"check the network, and that `url` has no stray path", s.origin)
	}
	if err != nil {
		return 0, reply.Bytes, err
	}
	return len(rows), reply.Bytes, nil
}

func isWebPage(reply post.Reply) bool {
	return reply.HasBody && strings.HasPrefix(reply.Header.Get("Content-Type"), "text/html")
}

// namesThePoint recognises the refusals of a healthy server that may hit a whole backlog.
func namesThePoint(cause string) bool {
	return slices.ContainsFunc(
		[]string{"field type conflict", "invalid column type", "beyond retention policy", "outside retention policy", "outside of the retention period"},
		func(words string) bool { return strings.Contains(cause, words) })
}
