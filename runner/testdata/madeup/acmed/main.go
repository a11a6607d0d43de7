// Acmed is a made-up TLS server of one process. Several may share a port.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func main() {
	if os.Args[1] == "--version" {
		fmt.Println("Acmed release 1.0.0\nTLS by AcmeTLS 2.0.1")
		return
	}
	text, err := os.ReadFile("acmed.conf")
	check(err)
	if config := strings.Fields(string(text)); os.Args[1] == "serve" {
		serve(config[0], config[1], config[2], config[3], config[4])
	}
}

func serve(address, tag, keys, checkPath, logFile string) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT)
	defer stop()
	access, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(err)
	reuseport := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) error {
		return c.Control(func(fd uintptr) { check(unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)) })
	}}
	listener, err := reuseport.Listen(ctx, "tcp", address)
	check(err)
	s := http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Worker-Pid", fmt.Sprint(os.Getpid()))
		if r.URL.Path == checkPath {
			fmt.Fprint(w, tag)
			return
		}
		fmt.Fprintln(access, os.Getpid(), http.StatusOK, r.TLS.CurveID, ".")
		fmt.Fprintln(w, "ok")
	})}
	go func() { _ = s.ServeTLS(listener, keys+".crt", keys+".key") }()
	<-ctx.Done()
	// Shutdown would drop the requests of handshakes that are under way.
	check(listener.Close())
	time.Sleep(200 * time.Millisecond)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
