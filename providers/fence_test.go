package providers

import (
	"slices"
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
