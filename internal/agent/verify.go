package agent

// Verification is how an agent's work fared in its last attempt.
type Verification struct {
	// Outcome is Passed, Failed or Unchecked.
	Outcome  string  `json:"outcome"`
	Attempts int     `json:"attempts"`
	Checks   []Check `json:"checks"`
	Review   *Review `json:"review,omitempty"`
}

// The outcomes of a verification.
const (
	Passed = "passed"
	Failed = "failed"
	// Unchecked means that a check could not run, or the reviewer gave no verdict.
	Unchecked = "error"
)

// Check is one run of a check.
type Check struct {
	Command string `json:"command"`
	// ExitCode is -1 for a check that could not run or was stopped.
	ExitCode int `json:"exitCode"`
	// Output is the useful part of what it printed.
	Output string `json:"output"`
	// FailedBefore says whether a check that failed also fails without the agent's change. It is
	// nil if that is not known.
	FailedBefore *bool `json:"failedBefore,omitempty"`
}

// Review is a reviewer's judgement of a change.
type Review struct {
	Agent string `json:"agent"`
	RunID string `json:"runId"`
	// Verdict is "approve" or "reject". It is empty if the reviewer gave none.
	Verdict  string   `json:"verdict"`
	Findings []string `json:"findings"`
}
