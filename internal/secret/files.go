package secret

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// inHome lists the well-known credentials below the home folder. A folder counts with all that it holds.
var inHome = []string{
	".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".bash_history", ".zsh_history",
	".aws", ".azure", ".config/gcloud", ".kube", ".oci", ".docker/config.json", ".config/doctl", ".config/rclone",
	".terraform.d/credentials.tfrc.json", ".vault-token", ".s3cfg", ".boto",
	".config/gh", ".config/glab-cli", ".config/hub", ".config/git/credentials",
	".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".cache/huggingface/token",
	".claude.json", ".claude/.credentials.json", ".codex/auth.json", ".codex/.credentials.json", ".codex/.env",
	".gemini/oauth_creds.json", ".gemini/gemini-credentials.json", ".gemini/mcp-oauth-tokens.json", ".gemini/.env",
	".qwen/oauth_creds.json", ".qwen/mcp-oauth-tokens.json", ".qwen/.env",
	".local/share/opencode/auth.json", ".local/share/opencode/mcp-auth.json", ".config/github-copilot",
	".aider/oauth-keys.env", ".ollama/id_ed25519", ".copilot/config.json", ".pi/agent/auth.json", ".cline/data/settings/providers.json",
}

// movedBy names the variables that give a folder of that list another place.
var movedBy = map[string]string{
	".config": "XDG_CONFIG_HOME", ".local/share": "XDG_DATA_HOME", ".claude": "CLAUDE_CONFIG_DIR", ".codex": "CODEX_HOME",
	".qwen": "QWEN_HOME", ".gnupg": "GNUPGHOME", ".cargo": "CARGO_HOME", ".docker": "DOCKER_CONFIG", ".config/gcloud": "CLOUDSDK_CONFIG",
	".copilot": "COPILOT_HOME", ".pi/agent": "PI_CODING_AGENT_DIR", ".cline": "CLINE_DIR", ".cline/data": "CLINE_DATA_DIR",
}

// Files is the list of secret files, as it applies to one agent or program.
type Files struct {
	home string
	// wellKnown holds the places of inHome, and opened the paths that the entry names.
	wellKnown, opened []string
	// targets returns where each of wellKnown leads.
	targets func() []string
}

// FilesOf returns the secret files of the user whose environment is env. A path in opened is no
// secret, and neither is what it holds if it is a secret folder. Naming any other folder opens nothing.
func FilesOf(env, opened []string) Files {
	f := Files{home: cmp.Or(environ.Get(env, "HOME"), environ.Get(env, "USERPROFILE"))}
	for _, name := range inHome {
		if f.home != "" {
			f.wellKnown = append(f.wellKnown, filepath.Join(f.home, name))
		}
	}
	for folder, variable := range movedBy {
		place := environ.Get(env, variable)
		if !filepath.IsAbs(place) {
			continue
		}
		for _, name := range inHome {
			if rest, inside := strings.CutPrefix(name+"/", folder+"/"); inside {
				f.wellKnown = append(f.wellKnown, filepath.Join(place, rest))
			}
		}
	}
	for _, variable := range []string{"GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "KUBECONFIG"} {
		if path := environ.Get(env, variable); filepath.IsAbs(path) {
			f.wellKnown = append(f.wellKnown, path)
		}
	}
	slices.Sort(f.wellKnown)
	f.wellKnown = slices.Compact(f.wellKnown)
	f.targets = sync.OnceValue(func() []string {
		var targets []string
		for _, known := range f.wellKnown {
			if _, err := os.Stat(known); err == nil { // most are missing, and resolving takes a call for each name
				known = paths.Resolve(known)
			}
			targets = append(targets, known)
		}
		return targets
	})
	for _, path := range opened {
		f.opened = append(f.opened, paths.Resolve(path))
	}
	return f
}

// Has reports whether an absolute path is closed, by its own name or by where it leads.
func (f Files) Has(path string) bool {
	target := paths.Resolve(path)
	if slices.Contains(f.opened, target) {
		return false
	}
	for _, known := range f.targets() {
		// Most file systems of macOS and Windows ignore letter case.
		if paths.Within(strings.ToLower(known), strings.ToLower(target)) {
			return !slices.ContainsFunc(f.opened, func(open string) bool { return paths.Within(known, open) && paths.Within(open, target) })
		}
	}
	return isSecretFile(path) || isSecretFile(target)
}

// InHome returns the closed files and folders that exist in the home folder.
func (f Files) InHome() []string {
	found := slices.Clone(f.wellKnown)
	if f.home != "" {
		found = append(found, listings.of(f.home).candidates...)
	}
	return slices.DeleteFunc(found, func(path string) bool {
		_, err := os.Stat(path)
		closed := slices.Contains(f.wellKnown, path) || isSecretFile(path)
		return err != nil || !closed || slices.Contains(f.opened, paths.Resolve(path))
	})
}

// The kinds of name that a secret file has, in lower case.
var (
	envName    = pattern(`^(\.env([.\-_~].*)?|.+\.env|\.envrc|\.flaskenv|\.dev\.vars(\..+)?)$`)
	sampleName = pattern(`(^|[.\-_])(example|sample|template|tmpl|dist|defaults?|schema|pub)($|[.\-_])`)
	keyName    = pattern(`^(id_(rsa|dsa|ecdsa|ed25519)[\w-]*|.+\.(key|p12|pfx|ppk|p8)|[._]netrc|\.git-credentials|\.pgpass|\.pypirc)$`)
	// A file of these kinds often holds no secret, so its content decides.
	mixedName    = pattern(`^(.+\.pem|\.npmrc)$`)
	mixedContent = pattern(`PRIVATE KEY-----|(_authToken|_auth|_password)\s*=\s*"?[^$"\s]`)
)

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// mayBeSecret judges a file by its name alone.
func mayBeSecret(name string) bool {
	name = strings.ToLower(name)
	likely := name[0] == '.' || name[0] == '_' || strings.HasPrefix(name, "id_") ||
		slices.Contains([]string{".env", ".key", ".pem", ".p12", ".pfx", ".ppk", ".p8"}, filepath.Ext(name))
	if !likely || sampleName().MatchString(name) {
		return false
	}
	return envName().MatchString(name) || keyName().MatchString(name) || mixedName().MatchString(name)
}

// isSecretFile spares a folder, such as a Python environment named .env, and the keys that tests use.
func isSecretFile(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	if !mayBeSecret(name) {
		return false
	}
	info, err := os.Stat(path)
	folders := strings.Split(filepath.ToSlash(path), "/")
	switch {
	case err != nil || info.IsDir():
		return false
	case envName().MatchString(name):
		return true
	case slices.Contains(folders, "testdata") || slices.Contains(folders, "fixtures"):
		return false
	case mixedName().MatchString(name):
		return info.Mode().IsRegular() && mixedContent().Match(startOf(path))
	}
	return true
}

func startOf(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	return start
}

// Remedy says how to open a secret file.
func Remedy(path string) string {
	return fmt.Sprintf(`a person can open this secret file by adding %q to "resourceDirs" or to "sandbox": {"read": [...]}`, path)
}
