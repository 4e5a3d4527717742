package providers

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
)

func TestTheKeyringIsOpenOnlyToACLIWithoutAShell(t *testing.T) {
	if !sandbox.Available() {
		t.Skip(sandbox.ErrUnavailable)
	}
	host := HostOf([]string{"HOME=" + t.TempDir(), "DBUS_SESSION_BUS_ADDRESS=unix:path=/nowhere/bus,guid=1"})
	host.Sandbox = func() sandbox.Machine { return sandbox.Machine{Landlock: 9} }
	for access, open := range map[agent.Access]bool{agent.Edit: true, agent.Full: false} {
		p := bind(t, "gemini", entry{Access: access, Sandbox: &config.Sandbox{}}, Setting{})
		plan, err := planOf(p, request{Prompt: "Hello.", Dir: t.TempDir()}, host)
		if err != nil || slices.Contains(plan.Fence.Write, "/nowhere/bus") != open {
			t.Errorf("%s may write %q: %v", access, plan.Fence.Write, err)
		}
	}
}

func TestAiderCanWriteItsHistoryAndLeavesGitAlone(t *testing.T) {
	host := HostOf([]string{"HOME=" + t.TempDir()})
	host.Scratch, host.Sandbox = t.TempDir(), func() sandbox.Machine { return sandbox.Machine{Landlock: 9} }

	plan, err := planOf(bind(t, "aider", entry{}, Setting{}), request{Prompt: "Hello.", Dir: t.TempDir()}, host)
	if err != nil {
		t.Fatal(err)
	}

	history := plan.Args[slices.Index(plan.Args, "--chat-history-file")+1]
	if !slices.Contains(plan.Fence.Write, filepath.Dir(history)) {
		t.Errorf("%s is not in %q", history, plan.Fence.Write)
	}
	if !strings.Contains(plan.Env["GIT_CONFIG_PARAMETERS"], "user.email") {
		t.Error("it would write a name into .git/config, and fail")
	}
	if filepath.Dir(plan.Env["GIT_INDEX_FILE"]) != filepath.Dir(history) {
		t.Error("it would add a new file to the user's index, and fail")
	}
}
