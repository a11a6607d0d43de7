package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pqlab/pqlab/scenarios/yamlfile"
)

// Twin describes a rehearsal on a copy of the user's own server. With neither Root
// nor Image, that is the server in the target's own root.
type Twin struct {
	// Root is a folder on the target.
	Root  string `json:"root,omitempty"`
	Image *Input `json:"image,omitempty"`
	// Add has folders to lay over the root before the start.
	Add []Input `json:"add,omitempty"`
	// To is the new server. It is empty for a change of the config alone.
	To []Input `json:"to,omitempty"`
	// Patch is nil if pqlab is to propose one.
	Patch *Input `json:"patch,omitempty"`
	// Server chooses among several in the root, by name, unit or binary. Config is its main file.
	Server string `json:"server,omitempty"`
	Config string `json:"config,omitempty"`
	// NormalPriority has the twins compete with the host's other work, and not yield to it.
	NormalPriority bool `json:"normal_priority,omitempty"`
}

// Input identifies a file or folder that the user gave.
type Input struct {
	// Name has no folder.
	Name string    `json:"name"`
	Kind InputKind `json:"kind"`
	// SHA256 is that of the file, or of the folder as a tar archive.
	SHA256 string `json:"sha256"`
}

// InputKind says what an input holds.
type InputKind string

// The kinds of input.
const (
	InputBinary InputKind = "binary"
	InputFolder InputKind = "folder"
	InputDeb    InputKind = "deb"
	InputRPM    InputKind = "rpm"
	InputImage  InputKind = "image"
	InputPatch  InputKind = "patch"
)

// Inputs lists all that the user gave.
func (t *Twin) Inputs() []Input {
	inputs := slices.Concat(t.Add, t.To)
	for _, input := range []*Input{t.Image, t.Patch} {
		if input != nil {
			inputs = append(inputs, *input)
		}
	}
	return inputs
}

// A matrix with a twin has no builds and no arms. These stand for arms in its decision.
const (
	TwinBefore = "before"
	TwinAfter  = "after"
)

const (
	// twinRate is shared by all that the load asks for. It is low, since a live server may be near.
	twinRate = 200
	// twinLength is an estimate: the steps take as long as the server does.
	twinLength = time.Minute
)

// NewTwinMatrix returns the matrix that rehearses a change on a twin. Of the limits it
// reads MayDrop, Exempt, Errors, Stall, PeakRate, Cores and HeadroomPct, and fills in defaults.
func NewTwinMatrix(twin Twin, limits Decision) (*Matrix, error) {
	d := &Decision{
		From: TwinBefore, To: TwinAfter, OwnCertificate: true, Exempt: limits.Exempt,
		Errors: limits.Errors, Stall: cmp.Or(limits.Stall, defaultStall), PeakRate: limits.PeakRate, Cores: limits.Cores,
	}
	if d.PeakRate > 0 {
		d.HeadroomPct = cmp.Or(limits.HeadroomPct, defaultHeadroomPct)
	}
	droppable := DroppableClients()
	for _, client := range limits.MayDrop {
		name, _ := CanonicalGroup(client)
		i := indexFolded(droppable, name)
		if i < 0 {
			return nil, fmt.Errorf("%.60q is not a client that a change may drop (%s)", client, yamlfile.Hint(name, droppable))
		}
		d.MayDrop = append(d.MayDrop, droppable[i])
	}
	method := defaultMethod()
	method.Window = time.Second
	method.Client.Timeout = max(method.Client.Timeout, 2*d.Stall)
	return &Matrix{Name: "rehearsal", Seed: 1, Decision: d, Experiments: []Experiment{{
		Name: "rehearsal", Arms: []string{"twin"}, Rates: []int{twinRate}, Trials: 1, Duration: twinLength,
		Order: orderListed, Twin: &twin, Method: method,
	}}}, nil
}

// The clients that only a twin's survey has, since the lab's own config says nothing of them.
const (
	// ClientH2 is served only if it gets HTTP/2.
	ClientH2 = "h2"
	// ClientTLS11 has TLS 1.0 and 1.1, and ClientCBC has TLS 1.2 with CBC ciphers alone.
	ClientTLS11 = "tls1.1"
	ClientCBC   = "cbc-only"
)

// TwinClients lists the clients of a twin's survey.
func TwinClients() []string {
	clients := SurveyClients()
	return slices.Insert(clients, len(clients)-len(knownGroups()), ClientH2, ClientTLS11, ClientCBC)
}

// DroppableClients lists those of [TwinClients] that a decision may let the change lock out.
func DroppableClients() []string {
	return slices.DeleteFunc(TwinClients(), func(client string) bool { return client == ClientPQBrowser || client == ClientSplitHello })
}

// Twin is nil unless the matrix rehearses on one.
func (m *Matrix) Twin() *Twin {
	if len(m.Experiments) == 0 {
		return nil
	}
	return m.Experiments[0].Twin
}
