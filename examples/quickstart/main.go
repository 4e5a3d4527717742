// Quickstart is a real MCP client. It builds and starts the server in a scratch project, calls the go
// command as a typed tool, and then gets and applies a checked and reviewed change. It spends no tokens.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

func main() {
	log.SetFlags(0)
	var err error
	if len(os.Args) == 3 && os.Args[1] == "as" {
		err = act(os.Args[2])
	} else {
		err = tour(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func tour(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "quickstart")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	project := filepath.Join(scratch, "project")
	if err := writeProject(project); err != nil {
		return err
	}
	session, err := startServer(ctx, scratch, project)
	if err != nil {
		return err
	}
	defer session.Close()

	fmt.Println("Tools, with one for each agent CLI that is installed here:")
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		about, _, _ := strings.Cut(tool.Description, ". ")
		fmt.Printf("  %-20s %s\n", tool.Name, about)
	}
	if _, err := call(ctx, session, "register_cli_tool", `{"command": "go", "alias": "go"}`); err != nil {
		return err
	}
	if _, err := call(ctx, session, "go", `{"subcommand": "env", "flags": {"json": true}, "args": ["GOOS", "GOARCH"]}`); err != nil {
		return err
	}
	return implement(ctx, session, project)
}

// implement asks for a change, and applies it.
func implement(ctx context.Context, session *mcp.ClientSession, project string) error {
	err := exec.CommandContext(ctx, "git", "init", "--quiet", project).Run()
	if errors.Is(err, exec.ErrNotFound) {
		fmt.Println("\nInstall git to see a checked and reviewed change too.")
		return nil
	} else if err != nil {
		return err
	}
	run, err := call(ctx, session, "implement", `{"prompt": "Write Add."}`)
	for err == nil && run.Status == "running" {
		run, err = call(ctx, session, "job", fmt.Sprintf(`{"runId": %q}`, run.RunID))
	}
	if err != nil {
		return err
	}
	_, err = call(ctx, session, "changes", fmt.Sprintf(`{"action": "apply", "runId": %q}`, run.RunID))
	return err
}

func writeProject(project string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	quoted, _ := json.Marshal(self) // a string always encodes
	files := projectFiles()
	files["ai-tools.json"] = fmt.Sprintf(config, quoted)
	err = os.Mkdir(project, 0o700)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(project, name), []byte(content), 0o600))
	}
	return err
}

func startServer(ctx context.Context, scratch, project string) (*mcp.ClientSession, error) {
	fmt.Println("Building the server...")
	binary := filepath.Join(scratch, "agent-factory-mcp.exe") // Windows needs the suffix, and the others do not mind it
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/agent-factory-mcp/agent-factory-mcp/cmd/agent-factory-mcp")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build the server (run this inside the clone): %w\n%s", err, output)
	}
	server := exec.CommandContext(ctx, binary, append([]string{"--dir", project, "--trust", "--allow-register", "go"}, providers.Known()...)...)
	server.Env = append(os.Environ(), "XDG_STATE_HOME="+scratch) // leave no history behind
	showStage := func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
		fmt.Println("  ...", req.Params.Message)
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "quickstart", Version: "1"}, &mcp.ClientOptions{ProgressNotificationHandler: showStage})
	return client.Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
}

// outcome is the part of a result that the tour reads.
type outcome struct{ Status, RunID string }

func call(ctx context.Context, session *mcp.ClientSession, tool, arguments string) (run outcome, err error) {
	fmt.Printf("\n> %s %s\n", tool, arguments)
	params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}
	if tool == "implement" {
		params.SetProgressToken(tool)
	}
	result, err := session.CallTool(ctx, params)
	if err != nil {
		return run, err
	}
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			fmt.Println(text.Text)
		}
	}
	if result.IsError {
		return run, fmt.Errorf("%s failed", tool)
	}
	structured, _ := json.Marshal(result.StructuredContent) // it was decoded from JSON
	return run, json.Unmarshal(structured, &run)
}
