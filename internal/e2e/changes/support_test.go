package changes_test

import "github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"

type args = harness.Args
