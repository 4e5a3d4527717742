package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
)

// buildCaches returns the folders in which the usual build tools keep what they download and compile.
// A confined tool could not make its own, so that of an installed tool is made here.
func buildCaches(env []string) []string {
	home := environ.Get(env, "HOME")
	folder := func(variable string, otherwise ...string) string {
		return cmp.Or(environ.Get(env, variable), filepath.Join(otherwise...))
	}
	cache, data := folder("XDG_CACHE_HOME", home, ".cache"), folder("XDG_DATA_HOME", home, ".local/share")
	system := cache
	if runtime.GOOS == "darwin" {
		system, data = filepath.Join(home, "Library/Caches"), filepath.Join(home, "Library")
	}
	goPath := filepath.SplitList(folder("GOPATH", home, "go"))[0]
	byTool := map[string][]string{
		"go":            {folder("GOCACHE", system, "go-build"), folder("GOMODCACHE", goPath, "pkg/mod"), filepath.Join(goPath, "pkg/sumdb")},
		"golangci-lint": {folder("GOLANGCI_LINT_CACHE", system, "golangci-lint")},
		"npm":           {folder("npm_config_cache", home, ".npm")},
		"yarn":          {folder("YARN_CACHE_FOLDER", system, "yarn"), filepath.Join(home, ".yarn/berry")},
		"pnpm":          {filepath.Join(system, "pnpm"), filepath.Join(data, "pnpm/store")},
		"bun":           {filepath.Join(home, ".bun/install/cache")},
		"deno":          {folder("DENO_DIR", system, "deno")},
		"pip":           {folder("PIP_CACHE_DIR", system, "pip")},
		"uv":            {folder("UV_CACHE_DIR", cache, "uv")},
		"poetry":        {filepath.Join(system, "pypoetry")},
		"cargo":         below(folder("CARGO_HOME", home, ".cargo"), "registry", "git"),
		"mvn":           {filepath.Join(home, ".m2/repository")},
		"gradle":        below(folder("GRADLE_USER_HOME", home, ".gradle"), "caches", "wrapper", "daemon", "native", ".tmp"),
		"dotnet":        {folder("NUGET_PACKAGES", home, ".nuget/packages")},
		"ccache":        {folder("CCACHE_DIR", system, "ccache")},
	}
	var caches []string
	for tool, folders := range byTool {
		folders = slices.DeleteFunc(folders, func(path string) bool { return !filepath.IsAbs(path) })
		for _, path := range folders {
			if !exists(path) && isInstalled(tool, env) {
				_ = os.MkdirAll(path, 0o755) // the tool will say so if it needs the folder
			}
		}
		caches = append(caches, folders...)
	}
	slices.Sort(caches)
	return caches
}

func isInstalled(tool string, env []string) bool {
	return slices.ContainsFunc(filepath.SplitList(environ.Get(env, "PATH")), func(dir string) bool { return exists(filepath.Join(dir, tool)) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
