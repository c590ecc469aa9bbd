package ingest

import (
	"hash/crc32"
	"time"

	"tidegate/record"
)

// A broker may be far behind with our acknowledgements: Mosquitto 2.0.11 sends 20 messages of a
// backlog for each one that it reads. So a burst is remembered whole, and forgotten at a steady pace.
const (
	fewestPackets = 4096
	mostPackets   = 60_000 // fewer than the 65,535 after which a packet id must be used again
	forgetEvery   = record.Time(500 * time.Microsecond)
)

// redeliveries recognises a message that a broker sends again because our acknowledgement was lost.
type redeliveries struct {
	packets   []packet // in order of arrival
	forgotten int      // how many of the first packets no longer count
	// places says where in packets each id was last. It exists only while resent messages come.
	places map[uint16]int
	topic  []byte // scratch
}

type packet struct {
	id  uint16
	sum uint32 // of the topic and the payload
}

// repeats reports whether a frame is marked as resent and equals the last with its packet id.
// If not, it remembers the frame.
func (r *redeliveries) repeats(f *record.Frame) bool {
	if f.PacketID == 0 {
		return false
	}
	r.topic = append(append(r.topic[:0], f.Topic...), 0)
	p := packet{f.PacketID, crc32.Update(crc32.ChecksumIEEE(r.topic), crc32.IEEETable, f.Payload)}
	if !f.Resent {
		r.places = nil
	} else if r.last(p.id) == p {
		return true
	}
	r.add(p)
	return false
}

func (r *redeliveries) last(id uint16) packet {
	if r.places == nil {
		r.places = map[uint16]int{}
		for i, p := range r.packets {
			r.places[p.id] = i
		}
	}
	if i, known := r.places[id]; known && i >= r.forgotten {
		return r.packets[i]
	}
	return packet{}
}

func (r *redeliveries) remembered() []packet { return r.packets[r.forgotten:] }

func (r *redeliveries) add(p packet) {
	if r.forgotten >= fewestPackets/4 && len(r.packets) == cap(r.packets) {
		r.packets, r.forgotten, r.places = r.packets[:copy(r.packets, r.remembered())], 0, nil
	}
	if r.places != nil {
		r.places[p.id] = len(r.packets)
	}
	r.packets = append(r.packets, p)
	r.forgotten = max(r.forgotten, len(r.packets)-mostPackets)
}

// age forgets packets for the time from the last frame to this one. Only a new message counts,
// since a broker sends none before it has sent again all that it will.
func (r *redeliveries) age(f *record.Frame, last, now record.Time) {
	if spare := len(r.remembered()) - fewestPackets; spare > 0 && f.PacketID != 0 && !f.Resent && now > last {
		r.forgotten += int(min(now/forgetEvery-last/forgetEvery, record.Time(spare)))
	}
}

// clear is for a new session, whose packet ids mean nothing to the old.
func (r *redeliveries) clear() { *r = redeliveries{} }
