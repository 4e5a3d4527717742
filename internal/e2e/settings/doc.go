// Package settings tests config and agent files end to end: their approval and reloading, and
// the agents that clients register.
package settings
