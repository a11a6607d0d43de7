package results

import "time"

// The files that a run on a twin has beside its requests.
const (
	ScriptFile = "change.sh"
	PatchFile  = "change.patch"
)

// Twin is what a rehearsal observed of a copy of the user's own server. It holds
// paths, names and hashes, but no key and no line of the config.
type Twin struct {
	// OS is the name that the twin's root gives itself.
	OS string `json:"os"`
	// Server is a name from the catalog. Unit is empty if systemd did not run it.
	Server string `json:"server"`
	Binary string `json:"binary"`
	Config string `json:"config"`
	Unit   string `json:"unit,omitempty"`
	// Before and After are the server without and with the change.
	Before Program    `json:"before"`
	After  Program    `json:"after"`
	Method TwinMethod `json:"method"`
	// PatchProposed is set if pqlab wrote the patch.
	PatchProposed bool `json:"patch_proposed,omitempty"`
	// Files are those that the change touches.
	Files []ChangedFile `json:"files"`
	// StandIns are the paths of files that were missing or unreadable, and were made up.
	StandIns []string `json:"stand_ins,omitempty"`
	// Sites counts the config's pairs of listener and name. The surveys may cover a sample.
	Sites int `json:"sites"`
	// Targets are what the load asked for. A request's Segment is an index here.
	Targets []TwinTarget `json:"targets"`
	// Steps are in order of time, and end early if one fails that the rest need.
	Steps []TwinStep `json:"steps"`
	// ShutdownTimeout is how long a stopping worker waits for its connections, or 0 for ever.
	ShutdownTimeout time.Duration `json:"shutdown_timeout_ns,omitempty"`
	CPU             []CPUBlock    `json:"cpu,omitempty"`
}

// Program identifies a server's binary.
type Program struct {
	Version string `json:"version"`
	// LoadedTLS is the library that the binary says it runs with.
	LoadedTLS string `json:"loaded_tls"`
	SHA256    string `json:"sha256"`
}

// TwinMethod is how a change takes effect.
type TwinMethod string

// A new binary is swapped in, and a new config reloaded. A server that can do
// neither is replaced by another instance.
const (
	MethodSwap    TwinMethod = "swap"
	MethodReload  TwinMethod = "reload"
	MethodReplace TwinMethod = "replace"
)

// ChangedFile has a file's SHA-256 without and with the change, or none where it is absent.
type ChangedFile struct {
	Path   string `json:"path"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// TwinTarget is one request that the load repeats.
type TwinTarget struct {
	Listener string `json:"listener"`
	Name     string `json:"name"`
	Path     string `json:"path"`
}

// TwinAction is what a step does.
type TwinAction string

// The load of ActionBaseline shows what each request gets before the change. The
// actions from check to the rollbacks are those of change.sh. The control stops the
// server under load, to show that the load would see an outage.
const (
	ActionStart        TwinAction = "start"
	ActionBaseline     TwinAction = "baseline"
	ActionCheck        TwinAction = "check"
	ActionApply        TwinAction = "apply"
	ActionVerify       TwinAction = "verify"
	ActionCommit       TwinAction = "commit"
	ActionFastRollback TwinAction = "fast-rollback"
	ActionLateRollback TwinAction = "late-rollback"
	ActionRestart      TwinAction = "restart"
	ActionControl      TwinAction = "control"
)

// TwinStep is one action, and the state in which it left the server.
type TwinStep struct {
	Action TwinAction    `json:"action"`
	Start  time.Duration `json:"start_ns"`
	End    time.Duration `json:"end_ns"`
	// Exit is the command's exit status, and Output what it and the server said.
	Exit   int    `json:"exit"`
	Output string `json:"output,omitempty"`
	// Serving has the SHA-256 of each binary whose workers accept connections.
	Serving []string `json:"serving"`
	Masters int      `json:"masters"`
	// MainPID says whether systemd's main process is a live master. It is nil without a unit.
	MainPID *bool `json:"main_pid,omitempty"`
	// Changed lists those of the twin's Files that differ from what they were at the start.
	Changed []string `json:"changed,omitempty"`
	// Held says whether a WebSocket that was opened before the step still works. It is nil if there was none.
	Held *bool `json:"held,omitempty"`
	// Survey and Upstreams are empty after a step that is not surveyed.
	Survey    []SurveyAnswer  `json:"survey,omitempty"`
	Upstreams []UpstreamHello `json:"upstreams,omitempty"`
}

// UpstreamHello is what the server sent to a TLS upstream.
type UpstreamHello struct {
	Upstream string `json:"upstream"`
	// Bytes is the size of the ClientHello, and Shares the groups of its key shares.
	Bytes  int      `json:"bytes"`
	Shares []string `json:"shares"`
	// ReadOnce says whether the handshake works behind a box that reads only the
	// first segment of the ClientHello.
	ReadOnce bool `json:"read_once"`
}

// CPUBlock is the server's CPU time for a few full handshakes. The blocks of one
// round are close in time, and so can be compared.
type CPUBlock struct {
	Round int `json:"round"`
	// After is set for the server with the change.
	After      bool          `json:"after"`
	Client     string        `json:"client"`
	Handshakes int           `json:"handshakes"`
	Time       time.Duration `json:"time_ns"`
}
