package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyARenewalIsSavedFromAFileThatHoldsSettingsToo(t *testing.T) {
	login := func(model, token string) string {
		return fmt.Sprintf(`{"service": {"model": %q, "auth": {"refreshToken": %q}}}`, model, token)
	}
	const signedOut = `{"service": {"model": "mine"}}`
	first := login("mine", "old")
	for name, test := range map[string]struct{ theirs, ours, saved string }{
		"a turn's model":                {first, login("turn", "old"), first},
		"a renewal":                     {first, login("turn", "new"), login("mine", "new")},
		"a renewal beside a new model":  {login("next", "old"), login("turn", "new"), login("next", "new")},
		"a renewal beside the user's":   {login("mine", "own"), login("turn", "new"), login("mine", "own")},
		"a renewal after signing out":   {signedOut, login("turn", "new"), signedOut},
		"a token that has been refused": {first, login("turn", ""), first},
	} {
		t.Run(name, func(t *testing.T) {
			h := Home{Real: t.TempDir(), StandIn: t.TempDir(), LoginKey: "auth"}
			for folder, content := range map[string]string{h.Real: test.theirs, h.StandIn: test.ours} {
				if err := os.WriteFile(filepath.Join(folder, "login.json"), []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}

			h.carry("login.json", h.carry("login.json", []byte(first)))

			if saved := readPlain(h.Real, "login.json"); !sameJSON(saved, []byte(test.saved)) {
				t.Errorf("saved %s, want %s", saved, test.saved)
			}
		})
	}
}
