// Package tls groups the TLS clients and the handshake observer. They may run on
// either side, so they import neither the agent nor the user's side.
package tls
