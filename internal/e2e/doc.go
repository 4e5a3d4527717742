// Package e2e tests the built binary through a real MCP client, with fake CLIs that record what
// they were given. This folder covers the protocol, the commands and ordinary programs. Its
// subfolders hold the harness and the other topics: go test gives each package ten minutes, which
// one package of them all would exceed under -race -count=3.
package e2e
