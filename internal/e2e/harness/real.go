package harness

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

// ToolsDir returns the folder that .ci/install-tools fills.
func ToolsDir(t testing.TB) string {
	t.Helper()
	if dir := os.Getenv("AGENT_FACTORY_TEST_TOOLS"); dir != "" {
		return dir
	}
	cache, err := os.UserCacheDir()
	check(t, err)
	return filepath.Join(cache, "agent-factory-mcp-test-tools")
}

// Tool returns the path of a program in the tools folder. A missing one fails
// the test: a suite that skipped would pass without having checked anything.
func Tool(t testing.TB, name string) string {
	t.Helper()
	for _, folder := range []string{"node_modules/.bin", "env/bin"} {
		path := filepath.Join(ToolsDir(t), folder, name)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	t.Fatalf("%s is not in %s; run .ci/install-tools, or set AGENT_FACTORY_TEST_TOOLS", name, ToolsDir(t))
	return ""
}

// Use puts programs from the tools folder on the project's PATH, unless it has them already.
func (p *Project) Use(names ...string) {
	p.t.Helper()
	for _, name := range names {
		if !p.Exists(filepath.Join(p.Bin, name)) {
			p.Link(Tool(p.t, name))
		}
	}
}

// Real puts the real agent CLIs on PATH and points each at the mock, with a
// dummy key and with update checks and telemetry off. All else is as a new user
// has it: no folder is trusted, and gemini has no model chosen.
func (p *Project) Real(mock *mockmodel.Server) {
	p.t.Helper()
	p.Use("node", "claude", "gemini", "qwen", "codex", "opencode", "ollama")
	maps.Copy(p.Env, map[string]string{
		"TERM": "dumb",

		"ANTHROPIC_BASE_URL":                       mock.URL,
		"ANTHROPIC_API_KEY":                        "dummy",
		"DISABLE_AUTOUPDATER":                      "1",
		"DISABLE_TELEMETRY":                        "1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",

		"GOOGLE_GEMINI_BASE_URL": mock.URL,
		"GEMINI_API_KEY":         "dummy",

		"OPENAI_BASE_URL": mock.URL + "/v1",
		"OPENAI_API_KEY":  "dummy",
		"OPENAI_MODEL":    mockmodel.Model,

		"OLLAMA_HOST": mock.URL,

		"OPENCODE_DISABLE_AUTOUPDATE":      "1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD":    "1",
		"OPENCODE_DISABLE_MODELS_FETCH":    "1",

		// opencode installs its plugin package at start-up.
		"npm_config_offline": "true",
	})
	for name, content := range map[string]string{
		".gemini/settings.json":          fmt.Sprintf(geminiStyleSettings, "gemini-api-key"),
		".qwen/settings.json":            fmt.Sprintf(geminiStyleSettings, "openai"),
		".codex/config.toml":             fmt.Sprintf(codexConfig, mockmodel.Model, mock.URL),
		".config/opencode/opencode.json": fmt.Sprintf(opencodeConfig, mockmodel.Model, mock.URL, mockmodel.MissingModel),
	} {
		p.WriteFile(filepath.Join(p.Home, name), content)
	}
}

// RealOnRequest adds aider, copilot, pi or cline to what [Project.Real] has set up. They are slow to
// start, so a test gets only the one that it names.
func (p *Project) RealOnRequest(mock *mockmodel.Server, name string) {
	p.t.Helper()
	p.Use(name)
	switch name {
	case "aider":
		p.Env["OPENAI_API_BASE"], p.Env["AIDER_MODEL"] = mock.URL+"/v1", "openai/"+mockmodel.Model
		p.Env["LITELLM_LOCAL_MODEL_COST_MAP"], p.Env["AIDER_CHECK_UPDATE"], p.Env["AIDER_ANALYTICS"] = "True", "false", "false"
		// It fetches a list of prices unless it has a recent one.
		p.WriteFile(filepath.Join(p.Home, ".aider/caches/model_prices_and_context_window.json"), `{"none": {}}`)
	case "copilot":
		maps.Copy(p.Env, map[string]string{
			"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_MODEL": mockmodel.Model,
			"COPILOT_PROVIDER_BASE_URL": mock.URL + "/v1", "COPILOT_PROVIDER_API_KEY": "dummy",
		})
	case "pi":
		p.Env["PI_OFFLINE"] = "1"
		p.WriteFile(filepath.Join(p.Home, ".pi/agent/settings.json"), fmt.Sprintf(`{"defaultProvider": "mock", "defaultModel": %q}`, mockmodel.Model))
		p.WriteFile(filepath.Join(p.Home, ".pi/agent/models.json"), fmt.Sprintf(piModels, mock.URL, mockmodel.Model))
	case "cline":
		p.Env["CLINE_NO_AUTO_UPDATE"] = "1"
		p.WriteFile(filepath.Join(p.Home, ".cline/data/settings/providers.json"), fmt.Sprintf(clineProviders, mock.URL, mockmodel.Model))
	}
}

const piModels = `{"providers": {"mock": {
  "baseUrl": "%s/v1", "api": "openai-completions", "apiKey": "dummy", "models": [{"id": %q, "input": ["text", "image"]}]
}}}
`

const clineProviders = `{"version": 1, "lastUsedProvider": "openai-compatible", "modes": {}, "providers": {"openai-compatible": {
  "settings": {"provider": "openai-compatible", "apiKey": "dummy", "baseUrl": "%s/v1", "model": %q},
  "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"
}}}
`

const geminiStyleSettings = `{
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "security": {"auth": {"selectedType": %q}},
  "telemetry": {"enabled": false}
}
`

const codexConfig = `model_provider = "loopback"
model = %q
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.loopback]
name = "loopback"
wire_api = "responses"
base_url = "%s/v1"
env_key = "OPENAI_API_KEY"
`

const opencodeConfig = `{
  "enabled_providers": ["mock"],
  "model": "mock/%[1]s",
  "provider": {
    "mock": {
      "npm": "@ai-sdk/openai-compatible",
      "models": {%[1]q: {}, %[3]q: {}},
      "options": {"apiKey": "dummy", "baseURL": "%[2]s/v1"}
    }
  },
  "share": "disabled"
}
`
