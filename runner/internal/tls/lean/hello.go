package lean

import (
	"crypto/rand"
	"encoding/binary"
	"runtime"
	"time"

	"golang.org/x/sys/cpu"
)

// offeredSuites lists the cipher suites in the order that crypto/tls does.
func offeredSuites() []byte {
	if cpu.X86.HasAES && cpu.X86.HasPCLMULQDQ || cpu.ARM64.HasAES && cpu.ARM64.HasPMULL || runtime.GOOS == "darwin" {
		return append16(nil, 6, aes128, aes256, chacha20)
	}
	return append16(nil, 6, chacha20, aes128, aes256)
}

// fixedExtensions are those of crypto/tls, in its order, up to the key shares.
//
// Only signature_algorithms_cert is left out, so that the server may send any
// chain. More signature algorithms and padding take up exactly its bytes, because
// the hybrid ClientHello is within a few bytes of needing a second TCP segment.
func fixedExtensions(config Config, groups []uint16) []byte {
	list := func(values ...uint16) []byte { return append16(append16(nil, uint16(2*len(values))), values...) }
	var b []byte
	if name := config.ServerName; name != "" {
		host := append16(append(append16(nil, uint16(len(name)+3)), 0), uint16(len(name)))
		b = appendExtension(b, extServerName, append(host, name...)...)
	}
	b = appendExtension(b, extPointFormats, 1, 0)
	if config.Resume {
		b = appendExtension(b, extSessionTicket)
	}
	b = appendExtension(b, extRenegotiationInfo, 0)
	b = appendExtension(b, extExtendedMasterSecret)
	b = appendExtension(b, extCertificateTimestamp)
	b = appendExtension(b, extStatusRequest, 1, 0, 0, 0, 0)
	b = appendExtension(b, extSupportedGroups, list(groups...)...)
	classical := []uint16{0x0804, 0x0403, 0x0807, 0x0805, 0x0806, 0x0503, 0x0603} // crypto/tls's: RSA-PSS, ECDSA, Ed25519
	if config.ECDSAFirst {
		classical = []uint16{0x0403, 0x0804, 0x0503, 0x0805, 0x0603, 0x0806, 0x0807}
	}
	signatures := list(append(classical,
		0x0904, 0x0905, 0x0906, // ML-DSA
		0x0808, 0x0809, 0x080a, 0x080b, // Ed448, RSA-PSS keys
		0x0401, 0x0501, 0x0601, // PKCS #1, in chains
	)...)
	if config.RSAOnly {
		signatures = list(0x0804, 0x0805, 0x0806, 0x0809, 0x080a, 0x080b, 0x0401, 0x0501, 0x0601)
	}
	b = appendExtension(b, extSignatureAlgorithms, signatures...)
	b = appendExtension(b, extPadding, make([]byte, 6)...)
	return appendExtension(b, extSupportedVersions, append16([]byte{2}, versionTLS13)...)
}

// hello is a client's offer on one connection.
type hello struct {
	client *Client
	turn   uint32
	// random is the ClientHello's random and then its session id.
	random [64]byte
	shares []*group
	cookie []byte
	ticket *ticket
}

func (h *hello) begin(c *Client) {
	*h = hello{client: c, turn: c.turn.Add(1), shares: c.shares, ticket: c.ticket.Load()}
	rand.Read(h.random[:])
	if h.ticket != nil && time.Since(h.ticket.received) > h.ticket.lifetime {
		h.ticket = nil
	}
}

func (h *hello) appendHello(b []byte) ([]byte, *ticket) {
	b, message := open16(append(b, typeClientHello, 0))
	b = append(append16(b, versionTLS12), h.random[:32]...)
	b = append(append(b, 32), h.random[32:]...)
	b = append(append(b, h.client.suites...), 1, 0)
	b, all := open16(b)
	b = append(b, h.client.extensions...)
	if n := uint16(len(h.cookie)); n > 0 {
		b = append(append16(b, extCookie, n+2, n), h.cookie...)
	}
	b, extension := open16(append16(b, extKeyShare))
	b, list := open16(b)
	for _, g := range h.shares {
		var share int
		b, share = open16(append16(b, g.id))
		b = g.appendShare(b, h.turn)
		close16(b, share)
	}
	close16(b, list)
	close16(b, extension)
	if h.client.resume {
		b = appendExtension(b, extPSKModes, 1, 1) // with a key exchange
	}
	if t := h.ticket; t != nil {
		n, binder := uint16(len(t.label)), hashSize(t.suite)
		b, extension = open16(append16(b, extPreSharedKey))
		b = append(append16(b, n+6, n), t.label...)
		b = binary.BigEndian.AppendUint32(b, uint32(time.Since(t.received).Milliseconds())+t.ageAdd)
		b = append(append16(b, uint16(binder+1)), byte(binder))
		b = append(b, make([]byte, binder)...)
		close16(b, extension)
	}
	close16(b, all)
	close16(b, message)
	return b, h.ticket
}

func (h *hello) amend(retry serverHello) error {
	if retry.group == 0 && len(retry.cookie) == 0 {
		return violation("its HelloRetryRequest asks for no change")
	}
	if len(retry.cookie) > maxEcho {
		return violation("its cookie has %d bytes", len(retry.cookie))
	}
	if retry.group != 0 {
		g := findGroup(h.client.groups, retry.group)
		if g == nil || findGroup(h.shares, retry.group) != nil {
			return violation("it asked for a share of group %#04x, which it had or was not offered", retry.group)
		}
		h.shares = []*group{g}
	}
	h.cookie = retry.cookie
	if h.ticket != nil && hashSize(h.ticket.suite) != hashSize(retry.suite) {
		h.ticket = nil
	}
	return nil
}

func (h *hello) appendSecret(b []byte, id uint16, share []byte) ([]byte, error) {
	g := findGroup(h.shares, id)
	if g == nil {
		return nil, violation("it chose group %#04x, of which it had no share", id)
	}
	return g.appendSecret(b, h.turn, share)
}
