package recipe

// ReadBanner finds a server's version, and the TLS library that it runs with, in
// what it prints about itself. Either is empty if the text does not say.
func ReadBanner(name, banner string) (version, tls string) {
	s, err := serverNamed(name)
	if err != nil {
		return "", ""
	}
	return s.readBanner(banner)
}
