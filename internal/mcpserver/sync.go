package mcpserver

import (
	"crypto/sha256"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// offer identifies the definition under which an agent is being served.
type offer [sha256.Size]byte

// sync brings the tools, prompts and resources up to the registry's current snapshot, touching
// only those that differ, so that clients are not told of changes they cannot see.
func (s *Server) sync() *registry.Snapshot {
	if snapshot := s.opts.Registry.Snapshot(); snapshot == s.synced.Load() {
		return snapshot
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot := s.opts.Registry.Snapshot()
	if snapshot == s.synced.Load() {
		return snapshot
	}
	offered := make(map[string]offer, len(snapshot.Agents))
	for _, t := range s.toolsOf(snapshot) {
		t.tool.InputSchema = inputSchema(t.properties)
		offered[t.tool.Name] = sha256.Sum256(encode(t.tool))
		if offered[t.tool.Name] != s.offered[t.tool.Name] {
			t.add()
		}
	}
	for name := range s.offered {
		if _, ok := offered[name]; !ok {
			s.mcp.RemoveTools(name)
			s.withdrawPersona(name)
		}
	}
	s.offered = offered
	s.syncKnowledge()
	s.synced.Store(snapshot)
	s.logProblems(snapshot)
	return snapshot
}

// served is a tool whose definition depends on the snapshot.
type served struct {
	tool       *mcp.Tool
	properties []property
	// add starts to serve it.
	add func()
}

func (s *Server) toolsOf(snapshot *registry.Snapshot) []served {
	tools := []served{s.askAgentsTool(snapshot)}
	if snapshot.MayWrite() || snapshot.Isolates() {
		tools = append(tools, s.changesTool())
	}
	for _, t := range snapshot.Teams {
		if t.Unavailable() == nil {
			tools = append(tools, s.teamTool(snapshot, t))
		}
	}
	isolates := snapshot.Isolates()
	for _, a := range snapshot.Agents {
		if a.Available() || a.AwaitsApproval() {
			tool, properties := define(a, isolates)
			tools = append(tools, served{tool, properties, func() { s.offer(a, tool, properties) }})
		}
	}
	return tools
}

func (s *Server) syncKnowledge() {
	if s.opts.Knowledge == nil {
		return
	}
	kb := s.opts.Knowledge()
	if kb == s.knowledge {
		return
	}
	old := s.knowledgeTools
	s.knowledge, s.knowledgeTools = kb, nil
	if kb != nil {
		addKnowledgeTools(knowledgeGate{s}, kb)
	} else {
		s.mcp.RemoveTools(old...)
	}
}

func (s *Server) offer(a *registry.Agent, tool *mcp.Tool, properties []property) {
	addRawTool(s.agentGate(), tool, properties, s.callAgent)
	if a.Provider != nil && a.Available() {
		s.offerPersona(a)
	} else {
		s.withdrawPersona(a.Name)
	}
}

// logProblems writes each problem to the log once, when it appears.
func (s *Server) logProblems(snapshot *registry.Snapshot) {
	logged := map[string]bool{}
	log := func(subject string, p config.Problem) {
		line := subject + p.Error()
		logged[line] = true
		if s.logged[line] {
			return
		}
		if p.Warning {
			s.opts.Log.Warn(line)
		} else {
			s.opts.Log.Error(line)
		}
	}
	for _, p := range snapshot.Problems {
		log("", p)
	}
	for _, a := range snapshot.Agents {
		for _, p := range a.Problems {
			log(a.Name+": ", p)
		}
	}
	s.logged = logged
}
