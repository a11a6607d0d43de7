// Package lab describes a lab: a target host and a load host, each reached by
// SSH. Every kind of lab hands the runner the same value.
package lab

import "time"

// Lab is where a study runs.
type Lab struct {
	// Name is for people: "local", "stack dev", or a hosts file's name.
	Name   string `json:"name"`
	Target Host   `json:"target"`
	Load   Host   `json:"load"`
	// HourlyUSD is the price of the whole lab; 0 if free or unknown.
	HourlyUSD float64 `json:"hourlyUsd,omitempty"`
	// Expires is when the hosts end themselves; zero for never.
	Expires time.Time `json:"expires,omitzero"`
	// Tunable allows pqlab to change the hosts' kernel settings.
	Tunable bool `json:"tunable,omitempty"`
}

// Host is one machine of a lab, or one share of a machine.
type Host struct {
	SSH SSH `json:"ssh"`
	// Address is the IP address or name by which the other host reaches it.
	Address string `json:"address"`
	// Dir is the agent's own folder and Cache its build cache. Relative paths
	// start at the SSH user's home.
	Dir   string `json:"dir"`
	Cache string `json:"cache"`
	// CPUs is the set that servers or load are pinned to; empty means all.
	CPUs []int `json:"cpus,omitempty"`
	// Sudo allows pqlab to install packages through sudo.
	Sudo bool `json:"sudo,omitempty"`

	InstanceType string `json:"instanceType,omitempty"`
	Zone         string `json:"zone,omitempty"`
	Image        string `json:"image,omitempty"`
}

// SSH is how the runner logs in to a host.
type SSH struct {
	// Address is host:port.
	Address string `json:"address"`
	User    string `json:"user"`
	// PrivateKey is in PEM form.
	PrivateKey string `json:"privateKey,omitempty"`
	// HostKeys are the keys that the host may show, in authorized_keys form.
	HostKeys []string `json:"hostKeys,omitempty"`
}

// FirstPort and LastPort bound the TCP ports that the load host must be able
// to reach on the target.
const (
	FirstPort = 18400
	LastPort  = 18719
)
