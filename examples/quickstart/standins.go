package main

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// config makes this program, whose quoted path fills it in, stand in for two agent CLIs.
const config = `{"tools": [
	{"alias": "implement", "description": "Makes a checked and reviewed change.", "providerType": "custom", "command": [%[1]s, "as", "coder"],
	 "isolation": "worktree", "apply": true, "verify": {"run": ["go test ./..."], "retries": 2, "reviewer": "review"}},
	{"alias": "review", "description": "Reviews a change.", "providerType": "custom", "command": [%[1]s, "as", "reviewer"]}
]}`

// projectFiles returns a Go project whose test awaits a function.
func projectFiles() map[string]string {
	return map[string]string{
		"go.mod":      "module sum\n",
		"sum_test.go": "package sum\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Error(\"2 + 3 is not 5\")\n\t}\n}\n",
	}
}

// act answers the prompt on stdin. The coder gets it wrong at first, as a model may.
func act(role string) error {
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	prompt := string(input)
	if role == "reviewer" {
		if strings.Contains(prompt, "// Add") {
			fmt.Println(`{"verdict": "approve", "findings": []}`)
		} else {
			fmt.Println(`{"verdict": "reject", "findings": ["Add has no comment."]}`)
		}
		return nil
	}
	code := "func Add(a, b int) int { return a - b }\n"
	if strings.Contains(prompt, "2 + 3 is not 5") {
		code = "func Add(a, b int) int { return a + b }\n"
	}
	if strings.Contains(prompt, "Add has no comment") {
		code = "// Add returns the sum of a and b.\n" + code
	}
	fmt.Println("I wrote Add.")
	return os.WriteFile("sum.go", []byte("package sum\n\n"+code), 0o600)
}
