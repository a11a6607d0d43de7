package load

import (
	"context"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socket is a TCP connection for one goroutine, which another may close. It
// waits in the netpoller as package net's does, but makes its system calls, none
// of which can block, without telling the runtime. Telling it wakes its monitor
// thread, which costs more than the lean driver's whole handshake.
type socket struct {
	*os.File
	poller syscall.RawConn
	peer   netip.AddrPort

	// These let transfer talk to its callback without allocating.
	callback func(fd uintptr) bool
	call     uintptr
	buffer   []byte
	moved    uintptr
	errno    syscall.Errno
}

// dialSocket connects, and leaves the deadline set.
func dialSocket(ctx context.Context, to netip.AddrPort, deadline time.Time) (stream, error) {
	fd, err := startConnecting(to)
	if err != nil {
		return nil, err
	}
	s := &socket{File: os.NewFile(uintptr(fd), "tcp"), peer: to}
	s.callback = s.try
	if err := s.awaitConnection(ctx, uintptr(fd), deadline); err != nil {
		_ = s.Close()
		return nil, os.NewSyscallError("connect", err)
	}
	return s, nil
}

// awaitConnection sends nothing, which waits for the connection and reports its
// failure. On loopback it is made already, and ctx need not be watched.
func (s *socket) awaitConnection(ctx context.Context, fd uintptr, deadline time.Time) (err error) {
	if s.poller, err = s.SyscallConn(); err != nil || s.SetDeadline(deadline) != nil {
		return unix.ENOMEM // The netpoller had no room for it.
	}
	if s.call = unix.SYS_SENDTO; !s.try(fd) {
		defer context.AfterFunc(ctx, func() { _ = s.Close() })()
		_, err = s.transfer(unix.SYS_SENDTO, nil)
	} else if s.errno != 0 {
		err = s.errno
	}
	return err
}

// startConnecting does not bind: connect finds a free port much faster.
func startConnecting(to netip.AddrPort) (int, error) {
	port := [2]byte{byte(to.Port() >> 8), byte(to.Port())}
	v6 := unix.RawSockaddrInet6{Family: unix.AF_INET6, Port: *(*uint16)(unsafe.Pointer(&port)), Addr: to.Addr().As16()}
	family, address, size := unix.AF_INET6, unsafe.Pointer(&v6), unsafe.Sizeof(v6)
	if to.Addr().Is4() {
		v4 := unix.RawSockaddrInet4{Family: unix.AF_INET, Port: v6.Port, Addr: to.Addr().As4()}
		family, address, size = unix.AF_INET, unsafe.Pointer(&v4), unsafe.Sizeof(v4)
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, os.NewSyscallError("socket", err)
	}
	on := int32(1)
	_, _, errno := unix.RawSyscall6(unix.SYS_SETSOCKOPT, uintptr(fd), unix.IPPROTO_TCP, unix.TCP_NODELAY, uintptr(unsafe.Pointer(&on)), unsafe.Sizeof(on), 0)
	if errno == 0 {
		_, _, errno = unix.RawSyscall(unix.SYS_CONNECT, uintptr(fd), uintptr(address), size)
	}
	if errno != 0 && errno != unix.EINPROGRESS {
		_ = unix.Close(fd)
		return 0, os.NewSyscallError("connect", errno)
	}
	return fd, nil
}

// try makes the call, and reports whether there is no need to wait.
func (s *socket) try(fd uintptr) bool {
	s.moved, _, s.errno = unix.RawSyscall6(s.call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(s.buffer))), uintptr(len(s.buffer)), unix.MSG_NOSIGNAL, 0, 0)
	return s.errno != unix.EAGAIN
}

func (s *socket) transfer(call uintptr, p []byte) (n int, err error) {
	if s.call, s.buffer = call, p; call == unix.SYS_SENDTO {
		err = s.poller.Write(s.callback)
	} else {
		err = s.poller.Read(s.callback)
	}
	switch {
	case err != nil:
		return 0, err
	case s.errno != 0:
		return 0, s.errno
	}
	return int(s.moved), nil
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.transfer(unix.SYS_RECVFROM, p)
	if n == 0 && err == nil && len(p) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (s *socket) Write(p []byte) (sent int, err error) {
	for sent < len(p) && err == nil {
		var n int
		n, err = s.transfer(unix.SYS_SENDTO, p[sent:])
		sent += n
	}
	return sent, err
}

func (s *socket) CloseWrite() error {
	var err error
	if closed := s.poller.Control(func(fd uintptr) {
		if _, _, errno := unix.RawSyscall(unix.SYS_SHUTDOWN, fd, unix.SHUT_WR, 0); errno != 0 {
			err = errno
		}
	}); closed != nil {
		return closed
	}
	return err
}

// LocalAddr is not looked up, as nothing needs it.
func (s *socket) LocalAddr() net.Addr { return &net.TCPAddr{} }

func (s *socket) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(s.peer) }
