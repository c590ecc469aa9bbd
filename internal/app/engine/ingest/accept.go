package ingest

import (
	"fmt"
	"slices"

	"tidegate/internal/base/setting"
	"tidegate/internal/flow/graph"
	"tidegate/record"
)

// accept makes a message a reading and passes it on, unless it is unfit, a duplicate or unwanted.
func (in *Ingest) accept(msg *message) {
	s, m, item := in.frame.sensor, msg.member, &in.frame.item
	switch {
	case msg.time.Bad != "":
		in.reject(msg, record.BadTime, msg.time.Bad)
		return
	case m == nil:
		in.fill(item, msg, record.Tags(msg.tags))
		in.refuse(msg, item)
		return
	case s.Dedupe.Last > 0 && s.fleet.histories[m.ID].has(msg.Fingerprint, msg.time.Time, s.Dedupe.Within):
		s.ledger.Duplicate++
		return
	}

	tags := m.Tags
	if string(tags) != string(msg.tags) { // they are nearly always the device's last, and then cost nothing
		tags = record.Tags(msg.tags)
	}
	m.Stamped(msg.time.Source, msg.span)
	in.fill(item, msg, tags)
	item.Device, item.Hardware = &m.Device, msg.hardware()
	if !in.frame.hasRoom && !in.budget.admits(s, s.source, item, tags != m.Tags) {
		in.refuse(msg, item)
		return
	}
	s.fleet.retag(m, tags)
	if !m.sendsAsBefore(item.Fields) && !in.limitFields(msg, item) {
		return
	}
	if s.Dedupe.Last > 0 || msg.Cached != 0 {
		s.fleet.remember(m, fingerprint{msg.Fingerprint, item.Time}, s.Dedupe.Last, msg.Cached)
	}
	var kept bool
	if item.Fields, kept = s.steps.Apply(item); !kept {
		s.ledger.Skipped++
		s.leftOut++
		in.frame.progress = item.Progress()
		s.source.Advance(&in.frame.progress)
		return
	}

	s.ledger.Accepted++
	if item.TimeSource == record.FromFallback {
		if s.ledger.Fallback++; s.fallback.stale(item.Arrival) {
			s.fallback = Fallback{At: item.Arrival, Device: m.name(), Detail: s.Time.Explain(msg.Stamp, msg.time)}
		}
	}
	if in.keepsLatest {
		s.keepLatest(item)
	}
	if s.wanted {
		in.output(&item.Row)
	}
	s.source.Push(item)
}

// fill sets only what a reading has, since a whole row is large and the rest stays zero.
func (in *Ingest) fill(item *graph.Item, msg *message, tags record.Tags) {
	s := in.frame.sensor
	item.Stream, item.Tags, item.Series, item.Fields, item.Device, item.Marks = s.Name, tags, tags, msg.Fields, nil, 0
	item.Time, item.TimeSource, item.DeviceTime, item.Arrival = msg.time.Time, msg.time.Source, msg.time.DeviceTime, in.time.Now
	if !in.time.Synced && !in.fromFile {
		item.Marks |= record.Unsynced
	}
	if (item.TimeSource == record.FromArrival || msg.StampRelative) && s.link.inBacklog(in.time.Idle) {
		item.Marks |= record.Backlog
	}
	if item.TimeSource != record.FromFallback {
		in.newest = max(in.newest, item.Time)
	}
}

// limitFields leaves out the new names of a device that has limits.fields of them already, and
// reports whether any field is left. Its established fields are unharmed.
func (in *Ingest) limitFields(msg *message, item *graph.Item) bool {
	s, m := in.frame.sensor, msg.member
	limit, kept, surplus := in.limits.Fields, item.Fields[:0], ""
	for i, field := range item.Fields {
		if m.fields.Index(field.Name, i) < 0 {
			if len(m.fields.Entries()) >= limit {
				s.ledger.Surplus++
				surplus = field.Name
				continue
			}
			m.fields = in.fields.With(m.fields, field.Name)
		}
		kept = append(kept, field)
	}
	if len(kept) == len(item.Fields) {
		return true
	}
	if item.Fields = kept; len(kept) == 0 {
		s.ledger.Rejected++
	}
	in.tellRejection(msg, record.Limit, fmt.Sprintf("the device has sent %d field names, so new ones such as %q are left out "+
		"(its known fields still count); use `keep` or `drop`, or raise limits.fields", limit, surplus))
	return len(kept) > 0
}

// refuse still moves the device's watermarks, or the windows that hold the memory might never
// close. It does so under the device's last tags, since new ones would make the very group for
// which there is no room.
func (in *Ingest) refuse(msg *message, item *graph.Item) {
	in.rejectForMemory(msg)
	source, d := in.frame.sensor.source, item.Device
	if d == nil || d.Tags == item.Tags {
		source.Refuse(item)
		return
	}
	in.frame.progress = item.Progress()
	in.frame.progress.Series, item.Device = d.Tags, nil
	source.Refuse(item)
	source.Advance(&in.frame.progress)
}

func (in *Ingest) rejectForMemory(msg *message) {
	in.budget.refused++
	in.reject(msg, record.Limit, fmt.Sprintf("there is no room for a new device or window in limits.memory (%s); "+
		"raise it, or look for a device that floods, or sends a new name in every message", setting.FormatSize(in.limits.Memory)))
}

// reject counts one rejected reading. Its message is nil if the decoder could make none.
func (in *Ingest) reject(msg *message, reason record.Reason, detail string) {
	in.frame.sensor.ledger.Rejected++
	in.tellRejection(msg, reason, detail)
}

// tellRejection emits a rejected row, once for each frame and reason, since it holds the whole frame.
func (in *Ingest) tellRejection(msg *message, reason record.Reason, detail string) {
	fr := &in.frame
	r := fr.sensor.rejections.of(reason)
	if r.Count++; slices.Contains(fr.reasonsTold, reason) {
		return
	}
	fr.reasonsTold = append(fr.reasonsTold, reason)
	r.setExample(in.time.Now, detail, fr.Payload)
	if msg != nil {
		in.Reject(fr.Frame, record.Tags(msg.tags), reason, detail)
	} else {
		in.Reject(fr.Frame, fr.sensor.tagsOfTopic(fr.Topic), reason, detail)
	}
}

// tagsOfTopic gives what a topic alone says of its device, or nothing if it names none.
func (s *Sensor) tagsOfTopic(topic string) record.Tags {
	for _, pattern := range s.Format.Topics {
		if !slices.Contains(pattern.Names(), record.DeviceTag) {
			continue
		}
		tags := map[string]string{record.SensorTag: s.Name}
		matches := pattern.Match(topic, func(name, level string) {
			if name == record.DeviceTag || slices.Contains(s.places, name) {
				tags[name] = level
			}
		})
		if entry := s.Roster.ByID([]byte(tags[record.DeviceTag])); matches && entry != nil {
			return record.Tags(entry.AppendTags(nil, record.TagsOf(tags)))
		}
	}
	return ""
}
