// Package labs groups the sources of a lab (local, stack and hostsfile), each of
// which gives a lab.Lab, and remote, the SSH client that reaches any of them.
// All run on the user's machine.
package labs
