package lean

import (
	"bytes"
	"crypto/ecdh"
	"crypto/rand"
	"crypto/sha3"
	"fmt"
)

const (
	p256           = 0x0017
	p384           = 0x0018
	p521           = 0x0019
	x25519         = 0x001d
	x448           = 0x001e
	mlkem512       = 0x0200
	mlkem768       = 0x0201
	mlkem1024      = 0x0202
	p256MLKEM768   = 0x11eb
	x25519MLKEM768 = 0x11ec
	p384MLKEM1024  = 0x11ed
)

// groupParts names the halves of a group. One that it lacks is 0.
type groupParts struct {
	curve, kem uint16
	// kemFirst gives the order of the halves, in shares and in the secret.
	kemFirst bool
}

func partsOf(id uint16) groupParts {
	switch id {
	case p256, p384, p521, x25519, x448:
		return groupParts{curve: id}
	case mlkem512, mlkem768, mlkem1024:
		return groupParts{kem: id, kemFirst: true}
	case x25519MLKEM768:
		return groupParts{curve: x25519, kem: mlkem768, kemFirst: true}
	case p256MLKEM768:
		return groupParts{curve: p256, kem: mlkem768}
	case p384MLKEM1024:
		return groupParts{curve: p384, kem: mlkem1024}
	}
	return groupParts{}
}

// group is the client's side of one key exchange.
type group struct {
	id uint16
	groupParts
	// point is the curve's generator: the public key of the private key 1. The
	// server multiplies it like any other point, and so arrives at its own public
	// key, which is therefore the shared secret.
	point []byte
	keys  *kemKeys
}

func newGroup(id uint16) (g *group, err error) {
	g = &group{id: id, groupParts: partsOf(id)}
	if g.groupParts == (groupParts{}) {
		return nil, fmt.Errorf("group %#04x is unknown; take it out of the client's groups", id)
	}
	if g.kem != 0 {
		g.keys = newKEMKeys(g.kem)
	}
	switch g.curve {
	case x25519:
		g.point = append([]byte{9}, make([]byte, 31)...)
	case x448:
		g.point = append([]byte{5}, make([]byte, 55)...)
	case p256:
		g.point, err = generator(ecdh.P256(), 32)
	case p384:
		g.point, err = generator(ecdh.P384(), 48)
	case p521:
		g.point, err = generator(ecdh.P521(), 66)
	}
	return g, err
}

func generator(curve ecdh.Curve, size int) ([]byte, error) {
	one, err := curve.NewPrivateKey(append(make([]byte, size-1), 1))
	if err != nil {
		return nil, err
	}
	return one.PublicKey().Bytes(), nil
}

func findGroup(groups []*group, id uint16) *group {
	for _, g := range groups {
		if g.id == id {
			return g
		}
	}
	return nil
}

// appendShare appends the share whose turn it is.
func (g *group) appendShare(b []byte, turn uint32) []byte {
	if !g.kemFirst {
		b = append(b, g.point...)
	}
	if g.keys != nil {
		b = append(append(b, g.keys.vector...), g.keys.pool[turn%poolSize].seed[:]...)
	}
	if g.kemFirst {
		b = append(b, g.point...)
	}
	return b
}

// appendSecret appends the secret that the server's share yields with ours. It
// checks only the length: a share that is wrong otherwise gives the wrong keys.
func (g *group) appendSecret(b []byte, turn uint32, share []byte) ([]byte, error) {
	sealed := 0
	if g.keys != nil {
		sealed = g.keys.ciphertextSize
	}
	if want := sealed + len(g.point); len(share) != want {
		return nil, violation("its share for group %#04x has %d bytes, not %d", g.id, len(share), want)
	}
	if g.kemFirst {
		return append(g.keys.appendSecret(b, turn, share[:sealed]), share[sealed:]...), nil
	}
	x := share[:len(g.point)]
	if g.curve != x25519 && g.curve != x448 {
		x = x[1 : 1+len(x)/2] // of 4, x, y
	}
	if b = append(b, x...); g.keys != nil {
		b = g.keys.appendSecret(b, turn, share[len(g.point):])
	}
	return b, nil
}

// poolSize is the number of ML-KEM keys that take turns. The server expands a
// key's seed by rejection sampling, the one part of its work that branches on
// the key, and a branch predictor must not get to learn the seeds.
const poolSize = 256

// kemKeys are ML-KEM keys (FIPS 203) whose secret vector s is zero. Decryption
// computes v - s·u, so the message can be read straight from the ciphertext's v.
type kemKeys struct {
	// vector is the encoding of t = A·s + e, which is e whatever the seed of A.
	vector []byte
	pool   [poolSize]struct{ seed, hash [32]byte }
	// The ciphertext ends with v: 256 numbers of vBits each.
	ciphertextSize, vBits int
}

func newKEMKeys(id uint16) *kemKeys {
	rank, uBits, vBits := 2+int(id-mlkem512), 10, 4
	if id == mlkem1024 {
		uBits, vBits = 11, 5
	}
	// Each polynomial of e is -1 - 2X, which is within the noise of every
	// parameter set. Its NTT is 3328, 3327 over and over, in 12 bits each.
	k := &kemKeys{vector: bytes.Repeat([]byte{0x00, 0xfd, 0xcf}, 128*rank), ciphertextSize: 32 * (rank*uBits + vBits), vBits: vBits}
	ahead := sha3.New256()
	_, _ = ahead.Write(k.vector)
	for i := range k.pool {
		key, hash := &k.pool[i], *ahead
		rand.Read(key.seed[:])
		_, _ = hash.Write(key.seed[:])
		hash.Sum(key.hash[:0])
	}
	return k
}

// appendSecret decapsulates. It does not encrypt again to check the ciphertext,
// which protects only a private key.
func (k *kemKeys) appendSecret(b []byte, turn uint32, ciphertext []byte) []byte {
	var input [64]byte
	v := ciphertext[len(ciphertext)-32*k.vBits:]
	// The noise is at most 26 and rounding to vBits removes up to 52, so each
	// number is either zero or just its top bit.
	for i := range 256 {
		top := (i+1)*k.vBits - 1
		input[i/8] |= (v[top/8] >> (top % 8) & 1) << (i % 8)
	}
	copy(input[32:], k.pool[turn%poolSize].hash[:])
	sum := sha3.Sum512(input[:])
	return append(b, sum[:32]...)
}
