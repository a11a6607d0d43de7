package load

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"testing"
	"testing/iotest"
)

// FuzzResponse checks that an accepted response is whole, however it arrives, and
// means what it does to net/http.
func FuzzResponse(f *testing.F) {
	f.Add([]byte("HTTP/1.1 200 OK\r\nContent-Length: 3\r\nX-Worker-Pid: 41\r\n\r\nok\n"))
	f.Add([]byte("HTTP/1.0 502 Bad Gateway\r\nconnection: close\r\ncontent-length: 0\r\n\r\n"))
	f.Add([]byte("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"))
	f.Add([]byte("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var body bytes.Buffer
		got, err := readResponse(bytes.NewReader(data), make([]byte, maxHead), &body)
		if err != nil {
			return
		}
		if body.Len() != got.length {
			t.Errorf("accepted %d bytes of a body of %d", body.Len(), got.length)
		}
		if slow, err := readResponse(iotest.OneByteReader(bytes.NewReader(data)), make([]byte, maxHead), io.Discard); err != nil || slow != got {
			t.Errorf("byte by byte it is %+v, %v; at once %+v", slow, err, got)
		}
		want, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(data)), nil)
		if err == nil && (want.StatusCode != got.status || want.ContentLength > 0 && want.ContentLength != int64(got.length)) {
			t.Errorf("got %+v; net/http has status %d and length %d", got, want.StatusCode, want.ContentLength)
		}
	})
}
