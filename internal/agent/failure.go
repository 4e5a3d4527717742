package agent

import "errors"

// Failure is the error of a turn that the CLI itself ended badly, or could not begin. Its message
// names the cause and the next step.
type Failure struct {
	Cause   Cause
	Message string
}

func (f *Failure) Error() string { return f.Message }

// Cause sorts failures by what can be done about them.
type Cause int

// The causes of a failure.
const (
	CauseOther Cause = iota
	CauseSignIn
	// CauseRateLimit also covers usage limits, exhausted quotas and overloaded services.
	CauseRateLimit
	// CauseUnreachable means that the program, or the server behind it, could not be started or reached.
	CauseUnreachable
	CauseUnknownSession
)

// CauseOf returns the cause of the [Failure] in err, or CauseOther if there is none.
func CauseOf(err error) Cause {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Cause
	}
	return CauseOther
}
