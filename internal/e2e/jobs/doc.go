// Package jobs tests runs end to end: waiting and cancelling, teams, long answers, how a run
// ends, and its history.
package jobs
