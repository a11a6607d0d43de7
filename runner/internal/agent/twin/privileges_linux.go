package twin

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// keptCapabilities are what a server, systemd and a package's scripts need.
// Gone are those that load modules, make devices, set the clock, reboot, raise a
// priority or open a file by its handle.
var keptCapabilities = []uintptr{
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_SETFCAP,
	unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_SETPCAP, unix.CAP_KILL, unix.CAP_IPC_OWNER,
	unix.CAP_NET_BIND_SERVICE, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BROADCAST,
	unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_SYS_PTRACE, unix.CAP_SYS_RESOURCE,
}

// dropPrivileges limits what this thread runs next.
func dropPrivileges(rootless bool) error {
	for capability := uintptr(0); ; capability++ {
		if slices.Contains(keptCapabilities, capability) {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // The kernel has no more.
		} else if err != nil {
			return fmt.Errorf("drop capability %d: %w", capability, err)
		}
	}
	// An inheritable capability would come back at the next exec.
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return fmt.Errorf("read capabilities: %w", err)
	}
	sets[0].Inheritable, sets[1].Inheritable = 0, 0
	if err := unix.Capset(&header, &sets[0]); err != nil {
		return fmt.Errorf("drop inheritable capabilities: %w", err)
	}
	if rootless {
		return ignoreChangesOfUser()
	}
	return nil
}

// ignoreChangesOfUser makes the calls that name another user succeed, and do
// nothing. A rootless twin has no other user, and nginx, HAProxy and dpkg all
// give up if such a call fails.
func ignoreChangesOfUser() error {
	calls := []uint32{
		unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_SETGROUPS,
		unix.SYS_SETUID, unix.SYS_SETREUID, unix.SYS_SETRESUID,
		unix.SYS_SETGID, unix.SYS_SETREGID, unix.SYS_SETRESGID,
	}
	var arch uint32
	switch runtime.GOARCH {
	case "amd64":
		const chown, lchown = 92, 94 // arm64 has neither.
		arch, calls = unix.AUDIT_ARCH_X86_64, append(calls, chown, lchown)
	case "arm64":
		arch = unix.AUDIT_ARCH_AARCH64
	default:
		return refuse("on %s a twin needs root; use sudo", runtime.GOARCH)
	}
	const (
		load, ifEqual, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
		callAt, archAt        = 0, 4 // in struct seccomp_data
	)
	allow, succeed := unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW}, unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ERRNO}
	filter := []unix.SockFilter{{Code: load, K: archAt}, {Code: ifEqual, K: arch, Jt: 1}, allow, {Code: load, K: callAt}}
	for _, call := range calls {
		filter = append(filter, unix.SockFilter{Code: ifEqual, K: call, Jf: 1}, succeed)
	}
	filter = append(filter, allow)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return withoutPrivilege(true, fmt.Errorf("install a seccomp filter: %w", errno))
	}
	return nil
}
