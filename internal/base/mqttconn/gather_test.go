package mqttconn

import (
	"net"
	"slices"
	"testing"
	"time"
)

// watchedSocket notes the low-water mark under which each read begins.
type watchedSocket struct {
	net.Conn
	gatherer *gatherer
	marks    []int
}

func (w *watchedSocket) Read(p []byte) (int, error) {
	w.marks = append(w.marks, w.gatherer.lowWater)
	return w.Conn.Read(p)
}

func TestAGroupIsAwaitedWithinTheBrokersWindowAndALoneMessageIsNotLeft(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	broker, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()

	var seen tally
	hurried := 0
	g := newGatherer(client, &seen, func() { hurried++ })
	socket := &watchedSocket{Conn: client, gatherer: g}
	g.socket = socket
	readAfter := func(interval time.Duration, lengths ...int) {
		t.Helper()
		for _, length := range lengths {
			seen.add(length)
		}
		g.interval, g.inVain, socket.marks = interval, false, nil
		defer time.AfterFunc(20*gatherTime, func() { _, _ = broker.Write([]byte("x")) }).Stop()
		if n, err := g.read(make([]byte, 100), time.Now().Add(time.Minute)); n != 1 || err != nil {
			t.Fatalf("got %d bytes and %v", n, err)
		}
	}

	if readAfter(time.Millisecond, 900, 70, 80); socket.marks[0] != gatherMessages*70 || hurried != 1 {
		t.Errorf("dense: read under %v, and hurried %d times", socket.marks, hurried)
	}
	if readAfter(time.Millisecond, slices.Repeat([]int{70}, 19)...); !slices.Equal(socket.marks, []int{1}) {
		t.Errorf("in a backlog: read under %v", socket.marks)
	}
	readAfter(500*time.Microsecond, slices.Repeat([]int{70}, 19)...)
	if readAfter(150*time.Microsecond, 70); !slices.Equal(socket.marks, []int{1}) {
		t.Errorf("after a lone message in a backlog: read under %v", socket.marks)
	}
	if readAfter(time.Second, 70); !slices.Equal(socket.marks, []int{1}) || hurried != 4 {
		t.Errorf("sparse: read under %v, and hurried %d times", socket.marks, hurried)
	}
}
