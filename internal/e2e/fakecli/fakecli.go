// Package fakecli is a stand-in for any command-line program. Installed under
// a name, it acts out the [Behaviour] in the file beside it and appends each
// [Call] to a log there. Tests use it through the harness package.
package fakecli

import "time"

// The fake's files are named after its own path, plus these.
const (
	BehaviourSuffix = ".behaviour.json"
	LogSuffix       = ".calls.jsonl"
	PortSuffix      = ".port"
	ReleaseSuffix   = ".released"
)

// Behaviour says what the fake does. A run takes the steps in the order of the
// fields; the zero value reads stdin, prints nothing and exits 0.
type Behaviour struct {
	Help      string            // printed for --help or -h
	SubHelp   map[string]string // likewise, by the words before the flag, such as "remote add"
	Version   string            // printed for --version alone
	HelpHangs bool              // --help never ends

	// StreamJSON makes it speak claude's and qwen's event stream, with Stdout and
	// the echo as the answer, one-shot or warm. A session id is new, or the one
	// after --resume or --session-id. Without it, a start as a warm process
	// (--input-format, --acp) exits at once.
	StreamJSON bool

	IgnoreStdin bool   // stdin is not read; otherwise it is read to its end
	Rules       []Rule // the first that matches supplies the steps below
	IgnoreTerm  bool   // SIGTERM is ignored
	Grandchild  bool   // a child that never ends is started in a session of its own
	Unrecorded  bool   // the call is not logged; otherwise it is, at this point

	Files   map[string]string // written, relative to the working directory
	Partial string            // printed before any waiting
	Sleep   time.Duration
	Hold    bool // waits until the test releases it
	Hang    bool // never goes on

	Writes [][]byte // raw bytes for stdout, each in a write of its own
	Flood  int      // this many bytes of lines on stdout
	Stdout string
	Echo   bool // prints stdin, or the last argument if stdin is empty
	Stderr string
	Exit   int
}

// Rule gives other behaviour to calls whose arguments or stdin contain If.
type Rule struct {
	If   string
	Then Behaviour
}

// Kind tells the ways of starting the fake apart.
type Kind string

// The kinds of log record.
const (
	Probe Kind = "probe" // --help or --version
	Warm  Kind = "warm"  // started to wait for turns
	Run   Kind = "run"   // a one-shot run, or one turn of a warm process
	End   Kind = "end"   // a run is about to print its answer; only PID is set
)

// Call is what the fake was given.
type Call struct {
	Kind       Kind
	PID        int
	Grandchild int      // its process id, if one was started
	Args       []string // without the program's name
	Stdin      string   // for a warm turn, the message's text
	Dir        string
	Env        map[string]string
	Files      map[string]string // by path, the files that arguments and variables named
}
