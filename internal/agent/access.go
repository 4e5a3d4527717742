package agent

import "slices"

// Access is how much an agent may do to the machine.
type Access string

// The access levels, from least to most. Unrestricted is only ever reported, never set: it
// describes a program whose actions cannot be limited.
const (
	ReadOnly     Access = "read-only"
	Edit         Access = "edit"
	Full         Access = "full"
	Unrestricted Access = "unrestricted"
)

// Exceeds reports whether a allows more than limit. Unrestricted allows as much as Full.
func (a Access) Exceeds(limit Access) bool { return a.rank() > limit.rank() }

func (a Access) rank() int {
	if a == Unrestricted {
		a = Full
	}
	return slices.Index([]Access{ReadOnly, Edit, Full}, a)
}

// Higher returns whichever of a and b allows more.
func Higher(a, b Access) Access {
	if b.Exceeds(a) {
		return b
	}
	return a
}
