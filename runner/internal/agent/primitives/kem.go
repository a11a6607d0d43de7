package primitives

import (
	"crypto"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/mlkem"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha3"
	"slices"
)

const (
	x25519Size = 32
	secretSize = 32
	xwingLabel = `\.//^\`
)

// kemKey is a key pair of a bare KEM. crypto/hpke offers its X-Wing only with
// HPKE's key schedule on top, which would be charged to X-Wing alone, so the
// hybrids are put together here from the parts that it uses.
type kemKey interface {
	encapsulate() (secret, ciphertext []byte, err error)
	decapsulate(ciphertext []byte) (secret []byte, err error)
	// share encodes the public key.
	share() []byte
	// decode reads the share of any key of this kind. The result can only encapsulate.
	decode(share []byte) (kemKey, error)
}

// goKEM returns the algorithm's key generation, or nil.
func goKEM(algorithm string) func() (kemKey, error) {
	switch algorithm {
	case "X25519":
		return func() (kemKey, error) { return newX25519() }
	case "ML-KEM-768":
		return func() (kemKey, error) { return newMLKEM(mlkem.GenerateKey768()) }
	case "ML-KEM-1024":
		return func() (kemKey, error) { return newMLKEM(mlkem.GenerateKey1024()) }
	case "X-Wing":
		return func() (kemKey, error) {
			seed := make([]byte, secretSize)
			_, _ = rand.Read(seed) // It never fails.
			return newXWing(seed)
		}
	case "HKDF-hybrid":
		return newHKDFHybrid
	}
	return nil
}

// x25519Key is Diffie-Hellman as TLS uses it: the ciphertext is a new public key.
type x25519Key struct {
	private *ecdh.PrivateKey
	public  *ecdh.PublicKey
}

func newX25519() (x25519Key, error) {
	key, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return x25519Key{}, err
	}
	return x25519Key{key, key.PublicKey()}, nil
}

func (k x25519Key) share() []byte { return k.public.Bytes() }

func (x25519Key) decode(share []byte) (kemKey, error) {
	public, err := ecdh.X25519().NewPublicKey(share)
	return x25519Key{public: public}, err
}

func (k x25519Key) encapsulate() (secret, ciphertext []byte, err error) {
	own, err := newX25519()
	if err != nil {
		return nil, nil, err
	}
	secret, err = own.private.ECDH(k.public)
	return secret, own.share(), err
}

func (k x25519Key) decapsulate(ciphertext []byte) ([]byte, error) {
	peer, err := ecdh.X25519().NewPublicKey(ciphertext)
	if err != nil {
		return nil, err
	}
	return k.private.ECDH(peer)
}

type mlkemKey struct {
	private crypto.Decapsulator
	public  crypto.Encapsulator
}

func newMLKEM(private crypto.Decapsulator, err error) (mlkemKey, error) {
	if err != nil {
		return mlkemKey{}, err
	}
	return mlkemKey{private, private.Encapsulator()}, nil
}

func (k mlkemKey) share() []byte { return k.public.Bytes() }

func (mlkemKey) decode(share []byte) (kemKey, error) {
	if len(share) == mlkem.EncapsulationKeySize1024 {
		public, err := mlkem.NewEncapsulationKey1024(share)
		return mlkemKey{public: public}, err
	}
	public, err := mlkem.NewEncapsulationKey768(share)
	return mlkemKey{public: public}, err
}

func (k mlkemKey) encapsulate() (secret, ciphertext []byte, err error) {
	secret, ciphertext = k.public.Encapsulate()
	return secret, ciphertext, nil
}

func (k mlkemKey) decapsulate(ciphertext []byte) ([]byte, error) {
	return k.private.Decapsulate(ciphertext)
}

// hybridKey is ML-KEM-768 and X25519. Secrets and ciphertexts are joined in that order.
type hybridKey struct {
	pq, classical kemKey
	combine       func(secrets, ciphertext, classicalPublic []byte) ([]byte, error)
}

func newXWing(seed []byte) (hybridKey, error) {
	seeds := sha3.SumSHAKE256(seed, mlkem.SeedSize+x25519Size)
	pq, err := newMLKEM(mlkem.NewDecapsulationKey768(seeds[:mlkem.SeedSize]))
	if err != nil {
		return hybridKey{}, err
	}
	classical, err := ecdh.X25519().NewPrivateKey(seeds[mlkem.SeedSize:])
	if err != nil {
		return hybridKey{}, err
	}
	return hybridKey{pq, x25519Key{classical, classical.PublicKey()}, func(secrets, ciphertext, public []byte) ([]byte, error) {
		sum := sha3.Sum256(slices.Concat(secrets, ciphertext[mlkem.CiphertextSize768:], public, []byte(xwingLabel)))
		return sum[:], nil
	}}, nil
}

func newHKDFHybrid() (kemKey, error) {
	pq, err := newMLKEM(mlkem.GenerateKey768())
	if err != nil {
		return nil, err
	}
	classical, err := newX25519()
	return hybridKey{pq, classical, func(secrets, ciphertext, public []byte) ([]byte, error) {
		return hkdf.Key(sha256.New, secrets, nil, string(ciphertext)+string(public), secretSize)
	}}, err
}

func (k hybridKey) share() []byte { return append(k.pq.share(), k.classical.share()...) }

func (k hybridKey) decode(share []byte) (kemKey, error) {
	pq, err := k.pq.decode(share[:mlkem.EncapsulationKeySize768])
	if err != nil {
		return nil, err
	}
	classical, err := k.classical.decode(share[mlkem.EncapsulationKeySize768:])
	return hybridKey{pq, classical, k.combine}, err
}

func (k hybridKey) encapsulate() (secret, ciphertext []byte, err error) {
	first, ciphertext, err := k.pq.encapsulate()
	if err != nil {
		return nil, nil, err
	}
	second, share, err := k.classical.encapsulate()
	if err != nil {
		return nil, nil, err
	}
	ciphertext = append(ciphertext, share...)
	secret, err = k.combine(append(first, second...), ciphertext, k.classical.share())
	return secret, ciphertext, err
}

func (k hybridKey) decapsulate(ciphertext []byte) ([]byte, error) {
	first, err := k.pq.decapsulate(ciphertext[:mlkem.CiphertextSize768])
	if err != nil {
		return nil, err
	}
	second, err := k.classical.decapsulate(ciphertext[mlkem.CiphertextSize768:])
	if err != nil {
		return nil, err
	}
	return k.combine(append(first, second...), ciphertext, k.classical.share())
}
