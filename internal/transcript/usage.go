package transcript

import "github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"

// Meter counts what a turn uses.
type Meter struct {
	// Earlier is what the conversation's earlier turns used, and Used is this turn's own.
	Earlier, Used agent.Usage
	emit          func(agent.Event)
}

// Add counts the usage of one more request.
func (m *Meter) Add(u agent.Usage) { m.Set(m.Used.Plus(u)) }

// Set replaces the turn's usage.
func (m *Meter) Set(u agent.Usage) {
	change := u.Minus(m.Used)
	m.Used = u
	if change != (agent.Usage{}) {
		m.emit(agent.Event{Kind: agent.KindUsage, Usage: &change})
	}
}

// SetTokens replaces the turn's tokens. A report of none is ignored, since CLIs give that for a
// turn that failed, whatever it had used.
func (m *Meter) SetTokens(input, output int64) {
	if input+output > 0 {
		m.Set(agent.Usage{InputTokens: input, OutputTokens: output, CostUSD: m.Used.CostUSD})
	}
}

// SetConversationTokens is [Meter.SetTokens] for a CLI that counts the whole conversation.
func (m *Meter) SetConversationTokens(input, output int64) {
	m.SetTokens(since(input, m.Earlier.InputTokens), since(output, m.Earlier.OutputTokens))
}

// SetConversationCost sets the turn's cost from that of the whole conversation.
func (m *Meter) SetConversationCost(usd float64) {
	used := m.Used
	used.CostUSD = max(used.CostUSD, since(usd, m.Earlier.CostUSD))
	m.Set(used)
}

// since returns the part of a running total that is new. A total that did not grow was started again.
func since[N int64 | float64](total, before N) N {
	if total > before {
		return total - before
	}
	return total
}
