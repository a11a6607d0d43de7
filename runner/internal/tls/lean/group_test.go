package lean

import (
	"bytes"
	"crypto"
	"crypto/ecdh"
	"crypto/mlkem"
	"crypto/rand"
	"testing"
)

func TestSecretsAreThoseOfTheStandardLibrary(t *testing.T) {
	kems := map[uint16]func([]byte) (crypto.Encapsulator, error){
		mlkem768:  func(b []byte) (crypto.Encapsulator, error) { return mlkem.NewEncapsulationKey768(b) },
		mlkem1024: func(b []byte) (crypto.Encapsulator, error) { return mlkem.NewEncapsulationKey1024(b) },
	}
	for id, parse := range kems {
		g, err := newGroup(id)
		must(t, err)
		seen := map[string]bool{}
		for turn := range uint32(4 * poolSize) {
			share := g.appendShare(nil, turn)
			seen[string(share)] = true
			key, err := parse(share)
			must(t, err)
			want, ciphertext := key.Encapsulate()
			if got, err := g.appendSecret(nil, turn, ciphertext); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("group %#x: got %x, %v; want %x", id, got, err, want)
			}
		}
		if len(seen) != poolSize {
			t.Errorf("group %#x has %d different shares", id, len(seen))
		}
	}
	for id, curve := range map[uint16]ecdh.Curve{x25519: ecdh.X25519(), p256: ecdh.P256(), p384: ecdh.P384(), p521: ecdh.P521()} {
		g, err := newGroup(id)
		must(t, err)
		ours, err := curve.NewPublicKey(g.appendShare(nil, 0))
		must(t, err)
		server, err := curve.GenerateKey(rand.Reader)
		must(t, err)
		want, err := server.ECDH(ours)
		must(t, err)
		share := server.PublicKey().Bytes()
		if got, err := g.appendSecret(nil, 0, share); err != nil || !bytes.Equal(got, want) {
			t.Errorf("group %#x: got %x, %v; want %x", id, got, err, want)
		}
		if _, err := g.appendSecret(nil, 0, share[1:]); err == nil {
			t.Errorf("group %#x took a short share", id)
		}
	}
}
