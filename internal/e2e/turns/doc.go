// Package turns tests one turn of an agent end to end: what its CLI receives, how a
// conversation goes on, and that no process outlives it.
package turns
