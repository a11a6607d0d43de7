package sample

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/pqlab/pqlab/results"
)

// Describe records this host, as seen from the given CPUs (the caller's own if
// none are given) and the interface that holds address, an IP with or without
// a port.
func Describe(cpus []int, address string) (results.Host, error) {
	cpus, err := orOwn(cpus)
	if err != nil {
		return results.Host{}, err
	}
	cpus = slices.Compact(slices.Sorted(slices.Values(cpus)))
	if _, err := Host(cpus); err != nil {
		return results.Host{}, err
	}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return results.Host{}, fmt.Errorf("describe the host: %w", err)
	}
	memory, err := proc.Meminfo()
	if err != nil {
		return results.Host{}, fmt.Errorf("describe the host: %w", err)
	}
	host := results.Host{
		Address:  address,
		OS:       OSName(),
		Kernel:   text("/proc/sys/kernel/osrelease"),
		Arch:     runtime.GOARCH,
		CPUModel: cpuModel(text("/proc/cpuinfo"), cpus[0]),
		CPUs:     cpus,
		Threads:  len(cpus),
		Cores:    cores(cpus),
		MTU:      mtu(address, proc),
		Sysctl:   sysctls(),
	}
	if memory.MemTotalBytes != nil {
		host.MemoryBytes = int64(*memory.MemTotalBytes)
	}
	return host, nil
}

// OSName is the name that the root gives itself.
func OSName() string {
	release := cmp.Or(text("/etc/os-release"), text("/usr/lib/os-release"))
	return cmp.Or(strings.Trim(field(release, "PRETTY_NAME", "="), `"'`), "Linux")
}

// text returns a small file's contents, or "" where this host lacks it.
func text(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

// cpuModel names one CPU of /proc/cpuinfo. On arm64 that file has only numbers.
func cpuModel(cpuinfo string, cpu int) string {
	for block := range strings.SplitSeq(cpuinfo, "\n\n") {
		if field(block, "processor", ":") == fmt.Sprint(cpu) {
			cpuinfo = block
		}
	}
	maker, part := field(cpuinfo, "CPU implementer", ":"), field(cpuinfo, "CPU part", ":")
	if part == "" {
		return cmp.Or(field(cpuinfo, "model name", ":"), "unknown")
	}
	names := map[string]string{
		"0x41 0xd03": "Cortex-A53",
		"0x41 0xd08": "Cortex-A72",
		"0x41 0xd0b": "Cortex-A76",
		"0x41 0xd0c": "Neoverse-N1",
		"0x41 0xd40": "Neoverse-V1",
		"0x41 0xd49": "Neoverse-N2",
		"0x41 0xd4f": "Neoverse-V2",
		"0x41 0xd84": "Neoverse-V3",
		"0x41 0xd8e": "Neoverse-N3",
		"0xc0 0xac3": "Ampere-1",
		"0xc0 0xac4": "Ampere-1a",
	}
	return cmp.Or(names[maker+" "+part], "implementer "+maker+" part "+part)
}

// cores counts physical cores. A CPU of unknown topology counts as one.
func cores(cpus []int) int {
	seen := map[string]bool{}
	for _, cpu := range cpus {
		siblings := text(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu))
		seen[cmp.Or(siblings, fmt.Sprint(cpu))] = true
	}
	return len(seen)
}

// mtu falls back on the default route, since a cloud host does not hold its
// public address. It is 0 if there is no such route either.
func mtu(address string, proc procfs.FS) int {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	ip := net.ParseIP(address)
	interfaces, _ := net.Interfaces()
	for _, device := range interfaces {
		addresses, _ := device.Addrs()
		for _, a := range addresses {
			prefix, ok := a.(*net.IPNet)
			if ok && (prefix.IP.Equal(ip) || prefix.IP.IsLoopback() && prefix.Contains(ip)) {
				return device.MTU
			}
		}
	}
	routes, _ := proc.NetRoute()
	for _, route := range routes {
		i := slices.IndexFunc(interfaces, func(device net.Interface) bool { return device.Name == route.Iface })
		if route.Mask == 0 && i >= 0 {
			return interfaces[i].MTU
		}
	}
	return 0
}

// sysctls reads the settings that bound the rate of new connections or shape a
// handshake's packets. One that this kernel lacks is left out.
func sysctls() map[string]string {
	values := map[string]string{}
	for _, name := range []string{
		"fs.file-max",
		"net.core.default_qdisc",
		"net.core.netdev_max_backlog",
		"net.core.somaxconn",
		"net.ipv4.ip_local_port_range",
		"net.ipv4.tcp_congestion_control",
		"net.ipv4.tcp_fin_timeout",
		"net.ipv4.tcp_max_syn_backlog",
		"net.ipv4.tcp_max_tw_buckets",
		"net.ipv4.tcp_migrate_req",
		"net.ipv4.tcp_syncookies",
		"net.ipv4.tcp_timestamps",
		"net.ipv4.tcp_tw_reuse",
		"net.netfilter.nf_conntrack_max",
	} {
		if value := text("/proc/sys/" + strings.ReplaceAll(name, ".", "/")); value != "" {
			values[name] = strings.Join(strings.Fields(value), " ")
		}
	}
	return values
}

// BootID tells this boot of the host from every other, or is empty where the
// kernel does not say. A pid and a start time name a process only within one.
func BootID() string { return text("/proc/sys/kernel/random/boot_id") }
