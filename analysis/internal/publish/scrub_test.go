package publish

import "testing"

func TestScrub(t *testing.T) {
	s := &scrubber{}
	s.learn("/Users/Ann Lee", "ubuntu")
	s.study("Entering directory '/data/u/kim/.cache/pqlab/builds'; ssh joe@gate1.corp")
	for text, want := range map[string]string{
		"listen 10.0.1.5:18400 ssl;":                     "listen ADDRESS:18400 ssl;",
		"client: ::1, server: web1, fe80::1%eth0.":       "client: ADDRESS, server: HOST, ADDRESS.",
		"addr:2001:db8::5 and 2001:db8::5:18400":         "addr:ADDRESS and ADDRESS:18400",
		"ip-10-0-1-5.ec2.internal and ip-10-0-1-5":       "HOST and HOST",
		"sudo: unable to resolve host web1: no name":     "sudo: unable to resolve host HOST: no name",
		"see www.shop.example, or mail a.b@shop.example": "see HOST, or mail NAME@HOST",
		"get https://u:p@h/x?token=1: refused":           "get URL: refused",
		"cc -I/srv/me/include -o ~/out/a.o /root":        "cc -IPATH -o PATH/a.o PATH",
		`open() "/srv/my files/x.pid" failed`:            `open() "PATH/x.pid" failed`,
		"/Users/Ann Lee/src and /home/a.lee":             "PATH and PATH",
		"../../home/pat/x and /usr/home/pat":             "../../PATH/x and PATH",
		"kim, joe and ubuntu on gate1":                   "NAME, NAME and NAME on NAME",
	} {
		if got := s.text(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
	for _, text := range []string{
		"2026/12/25 08:34:45 [notice] 26218#26218: nginx/1.26.3",
		`SSL_CTX_set1_curves_list("X25519MLKEM768:X25519:prime256v1") failed (SSL: error:0A080106:SSL routines::passed invalid argument)`,
		"location / { location = /check { ssl_certificate keys/42.crt;",
		"--prefix=/opt/pqlab -I../openssl/include /usr/bin/perl Makefile.in libssl.so.3 gcc 13.2.0-23ubuntu4",
		"4711 200 0x11ec .\n",
	} {
		if got := s.text(text); got != text {
			t.Errorf("%s\nbecame %s", text, got)
		}
	}
}
