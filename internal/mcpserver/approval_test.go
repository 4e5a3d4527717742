package mcpserver

import (
	"testing"
	"time"
)

func TestAnApprovalLapses(t *testing.T) {
	a, req, asked := newApprovals(), "git", time.Now()
	state := a.issue(req, asked)
	if err := a.verify(state, req, asked.Add(approvalLife-time.Second)); err != nil {
		t.Errorf("in time: %v", err)
	}
	if a.verify(state, req, asked.Add(approvalLife+time.Second)) == nil {
		t.Error("a late approval was accepted")
	}
}
