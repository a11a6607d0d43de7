package pki

import (
	"bytes"
	"context"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// OpenSSL is the path of an openssl program. Private keys reach it and leave it
// through pipes only.
type OpenSSL string

// Has reports whether the program can sign with an algorithm.
func (o OpenSSL) Has(ctx context.Context, algorithm string) (bool, error) {
	list, err := o.run(ctx, nil, "list", "-signature-algorithms")
	names := strings.FieldsFunc(string(list), func(r rune) bool { return strings.ContainsRune(" ,{}\n", r) })
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, algorithm) }), err
}

// NewKey makes an ML-DSA or SLH-DSA key.
func (o OpenSSL) NewKey(ctx context.Context, algorithm string) (Key, error) {
	private, err := o.run(ctx, nil, "genpkey", "-algorithm", algorithm)
	if err != nil {
		return Key{}, err
	}
	public, err := o.run(ctx, private, "pkey", "-pubout", "-outform", "DER")
	if err != nil {
		return Key{}, err
	}
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Key       asn1.BitString
	}
	if _, err := asn1.Unmarshal(public, &info); err != nil {
		return Key{}, fmt.Errorf("%s gave no public key; check that it is OpenSSL's program", o)
	}
	sign := func(ctx context.Context, message []byte) ([]byte, error) { return o.sign(ctx, private, message) }
	// For these algorithms one identifier names both the key and its signatures.
	return Key{PEM: private, public: public, algorithm: info.Algorithm, sign: sign}, nil
}

// sign puts the message in a file, because pkeyutl asks for its size.
func (o OpenSSL) sign(ctx context.Context, key, message []byte) ([]byte, error) {
	file, err := os.CreateTemp("", "pqlab-unsigned-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(message)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return o.run(ctx, key, "pkeyutl", "-sign", "-rawin", "-inkey", "/dev/stdin", "-in", file.Name())
}

// run returns the standard output, which may be a key and so stays out of errors.
func (o OpenSSL) run(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, string(o), args...)
	cmd.Env = []string{"OPENSSL_CONF=" + os.DevNull, "LC_ALL=C"}
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(input), &stderr, time.Minute
	output, err := cmd.Output()
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	reason, _, _ := strings.Cut(stderr.String(), "-----BEGIN")
	return nil, fmt.Errorf("`%s %s` failed: %w", o, args[0], errors.Join(err, asError(reason)))
}

func asError(text string) error {
	if text = strings.TrimSpace(text); text != "" {
		return errors.New(text)
	}
	return nil
}
