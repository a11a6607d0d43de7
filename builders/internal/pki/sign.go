package pki

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
)

// Entity is a key and what its certificate says.
type Entity struct {
	Key      Key
	Template *x509.Certificate
}

// unsigned is RFC 5280's TBSCertificate.
type unsigned struct {
	Version, Serial                            asn1.RawValue
	Algorithm                                  pkix.AlgorithmIdentifier
	Issuer, Validity, Subject, Key, Extensions asn1.RawValue
}

// Sign returns the subject's certificate in PEM. crypto/x509 lays it out for a
// stand-in key, which is then exchanged for the real ones, so that certificates
// of two kinds differ in nothing but keys and signatures.
func (issuer Entity) Sign(ctx context.Context, subject Entity) ([]byte, error) {
	template, parent := *subject.Template, *issuer.Template
	template.SubjectKeyId, parent.SubjectKeyId = subject.Key.id(), issuer.Key.id()
	standIn := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	der, err := x509.CreateCertificate(rand.Reader, &template, &parent, standIn.Public(), standIn)
	if err != nil {
		return nil, err
	}
	var certificate struct {
		Body      unsigned
		Algorithm pkix.AlgorithmIdentifier
		Signature asn1.BitString
	}
	if _, err := asn1.Unmarshal(der, &certificate); err != nil {
		return nil, err
	}
	certificate.Body.Key = asn1.RawValue{FullBytes: subject.Key.public}
	certificate.Body.Algorithm, certificate.Algorithm = issuer.Key.algorithm, issuer.Key.algorithm
	body, err := asn1.Marshal(certificate.Body)
	if err != nil {
		return nil, err
	}
	signature, err := issuer.Key.sign(ctx, body)
	if err != nil {
		return nil, err
	}
	certificate.Signature = asn1.BitString{Bytes: signature, BitLength: 8 * len(signature)}
	if der, err = asn1.Marshal(certificate); err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), nil
}
