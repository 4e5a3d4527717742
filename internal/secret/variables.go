package secret

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// modelKeys lists the variables that hold the key of a model's service.
var modelKeys = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_*_API_KEY", "CLAUDE_CODE_OAUTH_*TOKEN",
	"OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "AZURE_OPENAI_API_KEY", "AZURE_API_KEY",
	"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK",
	"DASHSCOPE_API_KEY", "BAILIAN_*_API_KEY", "QWEN_*API_KEY*", "OPENCODE_API_KEY", "OPENROUTER_API_KEY", "AIDER_*API_KEY",
	"DEEPSEEK_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "XAI_API_KEY", "COHERE_API_KEY", "CEREBRAS_API_KEY", "FIREWORKS_*API_KEY",
	"TOGETHER*_API_KEY", "PERPLEXITY*_API_KEY", "MOONSHOT_API_KEY", "KIMI_API_KEY", "MINIMAX_API_KEY", "ZAI_API_KEY", "ZHIPU_API_KEY",
	"DEEPINFRA_API_KEY", "NVIDIA_API_KEY", "AI_GATEWAY_API_KEY", "OLLAMA_API_KEY", "CURSOR_API_KEY", "LLM_API_KEY", "VOYAGE_API_KEY",
	"COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN", "CLINE_API_KEY",
}

// Filter says which secret variables a process inherits. Each list holds names, in which * stands for any text.
type Filter struct {
	// Own holds the variables that it always gets.
	Own []string
	// Withheld holds those that it gets only if they are its own, such as the tokens of knowledge sources.
	Withheld []string
	// ModelKeys lets the keys of all models through, and Others the secrets that are of no such kind.
	ModelKeys, Others bool
}

// Apply returns what the filter lets through of env.
func (f Filter) Apply(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return !f.passes(strings.ToUpper(name), value)
	})
}

func (f Filter) passes(name, value string) bool {
	switch {
	case Matches(f.Own, name):
		return true
	case Matches(modelKeys, name):
		return f.ModelKeys
	case Matches(f.Withheld, name):
		return false
	}
	return f.Others || !isVariable(name, value)
}

// Matches reports whether a variable has one of the names, in which * stands for any text.
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if !strings.Contains(pattern, "*") {
			return strings.EqualFold(pattern, name)
		}
		matched, _ := path.Match(pattern, name) // a pattern has no special character but *
		return matched
	})
}

// isVariable reports whether a variable holds a secret. It is stricter about names than masking is,
// since a program can break for want of a setting such as TOKENIZERS_PARALLELISM.
func isVariable(name, value string) bool {
	if strings.HasSuffix(name, "_PROXY") || strings.HasPrefix(name, "GIT_CONFIG_KEY_") || name == "PWD" || name == "OLDPWD" {
		return false
	}
	if address, err := url.Parse(value); err == nil {
		if _, hasPassword := address.User.Password(); hasPassword {
			return true
		}
	}
	if filepath.IsAbs(value) {
		if _, err := os.Stat(value); err == nil {
			return false
		}
	}
	if slices.Contains([]string{"", "0", "1", "true", "false"}, strings.ToLower(value)) {
		return false
	}
	endings := []string{"KEY", "KEYS", "TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "COOKIE"}
	whole := []string{"PAT", "PASS", "PWD", "AUTH", "AUTHORIZATION", "DSN", "JWT", "WEBHOOK", "CREDS", "HEADERS"}
	return slices.ContainsFunc(strings.FieldsFunc(name, func(r rune) bool { return r < 'A' || r > 'Z' }), func(word string) bool {
		return slices.Contains(whole, word) || slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	}) || strings.Contains(value, "PRIVATE KEY-----") || strings.HasSuffix(name, "CONNECTION_STRING")
}
