package discover

import (
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// RestoreLogin gives this process the variables that every login sets, where the client that
// launched it has removed them. Without HOME a program finds none of the user's settings, and without
// a locale it treats text as bytes.
func RestoreLogin() error {
	if runtime.GOOS == "windows" {
		return nil
	}
	missing := map[string]string{}
	if os.Getenv("LANG")+os.Getenv("LC_ALL")+os.Getenv("LC_CTYPE") == "" {
		missing["LANG"] = utf8Locale()
	}
	if os.Getenv("HOME") == "" || os.Getenv("USER") == "" {
		// A container's user may have no account.
		if account, err := user.Current(); err == nil {
			missing["HOME"], missing["USER"], missing["LOGNAME"] = account.HomeDir, account.Username, account.Username
		}
	}
	for name, value := range missing {
		if os.Getenv(name) != "" {
			continue
		}
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

func utf8Locale() string {
	if runtime.GOOS == "darwin" {
		return "en_US.UTF-8"
	}
	return "C.UTF-8"
}

// Unattended returns env with nothing left in it that would wait for a person: no editor, pager or
// password dialog. The variables named in chosen were set for this program on purpose, and stay.
func Unattended(env, chosen []string) []string {
	// Other programs fail at their editor, rather than report success for an edit that nobody made.
	settings := []string{
		"EDITOR=false", "VISUAL=false", "PAGER=cat", "GIT_PAGER=cat",
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never",
	}
	if !slices.ContainsFunc(chosen, isEditor) {
		// git keeps the text that it proposes, as an amend, a merge or a rebase needs. It gives up
		// on an empty message.
		settings = append(settings, "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true")
	} else {
		settings = slices.DeleteFunc(settings, func(pair string) bool { return isEditor(nameOf(pair)) })
	}
	if !slices.Contains(chosen, "SSH_ASKPASS") {
		settings = append(settings, "SSH_ASKPASS_REQUIRE=never")
	}

	e := environment{vars: env, windows: runtime.GOOS == "windows"}
	for _, pair := range env {
		name := nameOf(pair)
		waits := isEditor(name) || strings.HasSuffix(name, "PAGER") || strings.HasSuffix(name, "_ASKPASS")
		if waits && !slices.Contains(chosen, name) {
			e = e.without(name)
		}
	}
	for _, pair := range settings {
		if name := nameOf(pair); !slices.Contains(chosen, name) {
			e = e.without(name)
			e.vars = append(e.vars, pair)
		}
	}
	return e.vars
}

func isEditor(name string) bool {
	return name == "EDITOR" || name == "VISUAL" || name == "HGEDITOR" || strings.HasSuffix(name, "_EDITOR")
}

func nameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

// completePath extends a PATH that no shell profile has added to, so that p finds the programs that
// it starts in turn. The system's own folders stay first.
func (e environment) completePath(p *Program) {
	system := []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/usr/games", "/usr/local/games", "/snap/bin"}
	if slices.ContainsFunc(e.path(), func(dir string) bool { return !slices.Contains(system, dir) }) {
		return
	}
	for _, dir := range e.installFolders(filepath.Base(p.Path)) {
		if filepath.IsAbs(dir) && exists(dir) {
			p.pathLast = append(p.pathLast, dir)
		}
	}
}
