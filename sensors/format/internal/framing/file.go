package framing

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

const readSize = 16 << 10

// Unpack gives a file's bytes, decompressed if it is gzip.
func Unpack(file io.Reader) (*bufio.Reader, error) {
	r := bufio.NewReaderSize(&stickyReader{Reader: file}, readSize)
	switch {
	case startsWith(r, "\x1f\x8b\x08"):
		inner, err := gzip.NewReader(r)
		if err != nil {
			return nil, gzipError(err)
		}
		return bufio.NewReaderSize(gzipReader{inner}, readSize), nil
	case startsWith(r, "PK\x03\x04"), startsWith(r, "\xd0\xcf\x11\xe0"):
		return nil, errors.New("this is a workbook or a zip archive; save the sheet as CSV, or unpack the archive")
	case startsWith(r, "\x28\xb5\x2f\xfd"), startsWith(r, "\xfd7zX"), startsWith(r, "BZh9"):
		return nil, errors.New("this file is compressed, but not with gzip; unpack it first")
	}
	return r, nil
}

// stickyReader repeats its first error. A Peek consumes one, and a terminal says "end" only once.
type stickyReader struct {
	io.Reader
	err error
}

func (r *stickyReader) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.Reader.Read(p)
	}
	return n, r.err
}

type gzipReader struct{ *gzip.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = gzipError(err)
	}
	return n, err
}

func gzipError(err error) error {
	return fmt.Errorf("the gzip data is damaged or cut short (%w); copy the file again", err)
}

func startsWith(r *bufio.Reader, magic string) bool {
	start, _ := r.Peek(len(magic)) // a later Read meets the error again
	return string(start) == magic
}

// Text gives a file of text without its byte-order mark, and as UTF-8 if it is UTF-16.
func Text(r *bufio.Reader) (*bufio.Reader, error) {
	if startsWith(r, "\xff\xfe\x00\x00") || startsWith(r, "\x00\x00\xfe\xff") {
		return nil, errors.New("this file is UTF-32; save it as UTF-8")
	}
	if order := utf16Order(r); order != nil {
		r = bufio.NewReaderSize(&utf16Reader{source: r, order: order}, readSize)
	}
	if startsWith(r, "\ufeff") {
		_, _ = r.Discard(len("\ufeff")) // these bytes are buffered
	}
	return r, nil
}

// utf16Order gives the byte order if the file is UTF-16. It goes by the zero halves of ASCII
// characters, because the mark may be missing, and a board's boot noise may look like one.
func utf16Order(r *bufio.Reader) binary.ByteOrder {
	start, _ := r.Peek(4)
	marked := startsWith(r, "\xff\xfe") || startsWith(r, "\xfe\xff")
	if !marked && bytes.IndexByte(start, 0) < 0 {
		return nil
	}
	start, _ = r.Peek(512)
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		ascii, units := 0, len(start)/2
		for i := range units {
			if unit := order.Uint16(start[2*i:]); unit >= '\t' && unit < utf8.RuneSelf {
				ascii++
			}
		}
		if ascii > units*3/4 || marked && order.Uint16(start) == 0xfeff && ascii >= units/4 {
			return order
		}
	}
	return nil
}

type utf16Reader struct {
	source *bufio.Reader
	order  binary.ByteOrder
	ready  []byte
	buffer [utf8.UTFMax]byte
}

func (u *utf16Reader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if len(u.ready) == 0 {
			err = u.decode()
		}
		copied := copy(p[n:], u.ready)
		n, u.ready = n+copied, u.ready[copied:]
	}
	return n, err
}

func (u *utf16Reader) decode() error {
	units, err := u.source.Peek(4)
	switch len(units) {
	case 0:
		return err
	case 1:
		return errors.New("the UTF-16 text ends inside a character; copy the file again")
	}
	r, size := rune(u.order.Uint16(units)), 2
	if len(units) == 4 {
		if pair := utf16.DecodeRune(r, rune(u.order.Uint16(units[2:]))); pair != utf8.RuneError {
			r, size = pair, 4
		}
	}
	u.ready = utf8.AppendRune(u.buffer[:0], r)
	_, err = u.source.Discard(size)
	return err
}

// Drain gives all of r to a framer. If reading fails, the unfinished frame is torn.
func Drain(r *bufio.Reader, framer Framer, emit Emit) error {
	for {
		switch _, err := r.Peek(1); {
		case errors.Is(err, io.EOF):
			framer.Finish(emit)
			return nil
		case err != nil:
			framer.End(emit)
			return err
		}
		buffered, _ := r.Peek(r.Buffered()) // neither call can fail for bytes that are buffered
		framer.Write(buffered, emit)
		_, _ = r.Discard(len(buffered))
	}
}
