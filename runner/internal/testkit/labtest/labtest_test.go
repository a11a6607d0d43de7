package labtest

import (
	"net"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// `make test` runs this before the timed tests, so that no compiler disturbs them.
func TestTheBuildsHaveTheOpenSSLInTheirName(t *testing.T) {
	nginx, haproxy := Builds(t), HAProxyBuilds(t)
	for name, series := range map[string]string{"ossl30": "3.0.", "ossl35": "3.5."} {
		for _, version := range []string{nginx[name].Record.OpenSSL.Version, haproxy[name].Record.OpenSSL.Version} {
			if !strings.HasPrefix(version, series) {
				t.Errorf("%s has OpenSSL %s", name, version)
			}
		}
		OpenSSL(t, name)
	}
}

func TestAnOwnNetworkIsReachedOnlyByJoiningIt(t *testing.T) {
	outside, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer outside.Close()
	if !unshareNetwork(t) {
		Skip(t, "making a network namespace needs root")
	}
	address := outside.Addr().String()
	inside, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatalf("the port is taken inside too: %v", err)
	}
	defer inside.Close()
	outside.Close()

	for joined, join := range map[bool]func(){true: SameNetwork(t), false: func() {}} {
		var dialler sync.WaitGroup
		dialler.Go(func() {
			join()
			conn, err := net.Dial("tcp", address)
			if err == nil {
				conn.Close()
			}
			if (err == nil) != joined {
				t.Errorf("joined: %v, and dialling gives %v", joined, err)
			}
		})
		dialler.Wait()
	}
}

func TestTheShippedBuildsDifferAsTheirNamesSay(t *testing.T) {
	for binary, want := range map[string]string{
		Shipped(t):                    "--conf-path=/etc/nginx/nginx.conf",
		ShippedWithoutGzip(t):         "--without-http_gzip_module",
		ShippedWithOtherConfigPath(t): "--conf-path=/usr/local/nginx/conf/nginx.conf",
	} {
		banner, err := exec.Command(binary, "-V").CombinedOutput()
		if err != nil || !strings.Contains(string(banner), want) || !strings.Contains(string(banner), "OpenSSL 3.5.") {
			t.Errorf("want %s and OpenSSL 3.5, got %v:\n%s", want, err, banner)
		}
	}
}
