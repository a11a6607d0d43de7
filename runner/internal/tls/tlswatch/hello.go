package tlswatch

import "golang.org/x/crypto/cryptobyte"

// Hello is a ClientHello.
type Hello struct {
	// Size is that of the message, with its four-byte header.
	Size int
	// Shares are the groups of its key shares.
	Shares []uint16
}

// ReadHello reads the first bytes that a client sent, and reports whether they hold a whole ClientHello.
func ReadHello(sent []byte) (Hello, bool) {
	var client stream
	var message []byte
	client.add(sent, func(kind byte, body []byte) bool {
		if kind == recordHandshake {
			message = client.message(body)
		}
		return kind == recordHandshake && message == nil
	})
	if message == nil || message[0] != typeClientHello {
		return Hello{}, false
	}
	hello := Hello{Size: len(message)}
	var skipped, extensions, data, shares cryptobyte.String
	body := cryptobyte.String(message[messageHeader:])
	// The version, the random, the session id, the cipher suites and the compression methods.
	if !body.Skip(2+len(retryRandom)) || !body.ReadUint8LengthPrefixed(&skipped) || !body.ReadUint16LengthPrefixed(&skipped) ||
		!body.ReadUint8LengthPrefixed(&skipped) || !body.Empty() && !body.ReadUint16LengthPrefixed(&extensions) {
		return Hello{}, false
	}
	var id, group uint16
	for extensions.ReadUint16(&id) && extensions.ReadUint16LengthPrefixed(&data) {
		if id == extKeyShare && data.ReadUint16LengthPrefixed(&shares) {
			for shares.ReadUint16(&group) && shares.ReadUint16LengthPrefixed(&skipped) {
				hello.Shares = append(hello.Shares, group)
			}
		}
	}
	return hello, true
}
