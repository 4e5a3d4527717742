//go:build real

package web_test

import (
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// waitFor returns a command that waits for a file of the home folder.
func waitFor(name string) string { return `until [ -e "$HOME/` + name + `" ]; do sleep 0.05; done` }

func TestRuns(t *testing.T) {
	s := openSite(t, newProject(t, `{"tools": [{"alias": "helper", "verify": "true", `+shellAgent+`}, {"alias": "other", `+shellAgent+`},
		{"alias": "show", "command": "cat"}]}`))
	connect := s.relay()
	s.visit("/")
	s.await("No runs yet")

	t.Log("a run of another process appears, and is followed through a lost connection")
	server := s.Serve()
	script := "echo first part; " + waitFor("one") + "; echo second part; " + waitFor("two") + "; echo '**the end**'"
	slow := server.Call("helper", harness.Args{"prompt": "Slow 100% work\n$ " + strings.ReplaceAll(script, " part", ` "p"art`), "background": true}).OK(t)
	server.Ask("other", "Quick work\n$ echo done")
	s.await("Slow 100% work", "Quick work")
	s.is(`document.querySelector(".rows a").id`, slow.RunID)
	s.click("Slow 100% work")
	s.await("first part")
	s.value(`window.unreloaded = true`)
	connect(false)
	harness.Eventually(t, "the loss is shown", func() bool { return s.value(`document.getElementById("offline").hidden`) == "false" })
	s.WriteFile(s.Home+"/one", "")
	connect(true)
	s.await("second part")
	s.WriteFile(s.Home+"/two", "")
	s.await("Verification", "Next turn")
	s.is(`[window.unreloaded, document.getElementById("offline").hidden, document.querySelector(".prose strong").textContent]`, "true,true,the end")
	s.is(`document.querySelector(".prose").textContent.split("first part").length`, "2")
	s.is(`document.querySelector(".timeline summary").innerText.replace(/\s+/g, " ")`, "check true ok")

	t.Log("a next turn is sent by keyboard, and cancelled")
	s.typeInto("Prompt for helper", "Go on"+enter+"$ sleep 600"+control+enter)
	s.await("Conversation", "running")
	s.click("Cancel")
	s.await("cancelled")

	t.Log("the list is filtered")
	for query, want := range map[string]string{"?q=0%25+WORK": "1", "?q=%25": "1", "?agent=helper": "2", "?status=done": "2", "?agent=other&status=failed": "0"} {
		s.visit("/" + query)
		s.is(`document.querySelectorAll(".rows a").length`, want)
	}
	s.visit("/")
	s.typeInto("Search prompts", "nothing like it"+enter)
	s.await("No run matches")
	s.visit("/runs/run-unknown")
	s.await("Not found", "no run")

	t.Log("another process's run is cancelled")
	held := server.Call("other", harness.Args{"prompt": "$ sleep 600", "background": true}).OK(t)
	s.visit("/runs/" + held.RunID)
	s.click("Cancel")
	if status := server.Finish(held).Status; status != "cancelled" {
		t.Errorf("the run is %s", status)
	}

	t.Log("what an agent wrote stays text")
	s.WriteFile("answer.md", "<script>window.ran = 1</script>\n\n<img src=x onerror='window.ran = 1'> ![pixel](http://127.0.0.1:1/leak)\n[go](javascript:alert(1))\n\n|a|\n|:-:|\n|b|\n")
	s.visit("/runs/" + server.Ask("other", "<b>bold</b>\n$ cat answer.md; touch '<i>.txt'").RunID)
	s.await("<script>window.ran = 1</script>", "<img src=x", "[image: pixel http://127.0.0.1:1/leak]", "<b>bold</b>")
	s.is(`[window.ran, document.querySelectorAll("main :is(img, script, b, a[href^=javascript])").length, document.querySelector(".prose td").align]`, ",0,center")
	s.click("See its change")
	s.await("<i>.txt")

	t.Log("a program's image is shown")
	s.WriteFile("picture.png", s.ReadFile(harness.ModuleRoot(t)+"/docs/web-page.png"))
	s.visit("/runs/" + server.Call("show", harness.Args{"args": []string{"picture.png"}}).OK(t).RunID)
	s.is(`document.querySelector("main img").naturalWidth > 100`, "true")

	t.Log("a long answer comes in pages")
	s.visit("/runs/" + server.Ask("other", "$ seq 1 20000").RunID)
	s.click("Next →")
	s.await("19999")
}

func TestChanges(t *testing.T) {
	s := openSite(t, newProject(t, `{"tools": [{"alias": "editor", `+shellAgent+`},
		{"alias": "coder", "isolation": "worktree", "verify": {"run": ["grep -q one a.txt"], "retries": 0}, `+shellAgent+`}]}`))
	s.click("Changes")
	s.await("No changes yet")
	server := s.Serve()
	fileIs := func(want string) {
		t.Helper()
		if got := s.ReadFile("a.txt"); got != want {
			t.Errorf("a.txt holds %q, and should hold %q", got, want)
		}
	}

	t.Log("an edit in place is read and undone")
	server.Ask("editor", "$ echo three >> a.txt; for i in $(seq 100 160); do seq 100 > f$i; done; echo ok")
	s.await("62 files") // until then, the row leads to the run
	s.click("editor")
	s.await("Files 1 to 50 of 62")
	s.is(`[...document.querySelector(".added").cells].map(cell => cell.textContent.trim())`, ",3,three")
	s.click("Next →")
	s.await("f160")
	s.click("Show all 101 lines")
	s.await("All files")
	s.is(`document.querySelectorAll(".added").length`, "100")
	s.click("Undo")
	s.await("Undid the changes", "undone")
	fileIs("one\ntwo\n")

	t.Log("a worktree conflicts, is applied, branched and discarded")
	id := server.Ask("coder", "Rename it\n$ printf 'one\\n2\\n' > a.txt; echo ok").RunID
	s.WriteFile("a.txt", "one\nmine\n")
	s.visit("/changes/" + id)
	s.await("grep -q one a.txt", "passed")
	s.click("Apply")
	s.await(`conflicting edits in "a.txt"`)
	fileIs("one\nmine\n")
	s.WriteFile("a.txt", "one\ntwo\n")
	s.typeInto("Name of the new branch", "topic"+enter)
	s.await("to the new branch topic")
	harness.Contains(t, s.Git("show", "topic:a.txt"), "one\n2")
	s.click("Apply")
	s.await("Applied the changes")
	fileIs("one\n2\n")
	s.click("Discard")
	s.await("Discard this worktree?")
	s.click("Keep it")
	s.await("Its worktree is")
	s.click("Discard")
	s.await("Discard this worktree?")
	s.click("Discard")
	s.await("Deleted the worktree")

	t.Log("a team's candidates stand side by side")
	team := server.Call("ask_agents", harness.Args{"agents": []string{"coder", "coder"},
		"prompt": `$ if mkdir "$HOME/first"; then echo good >> a.txt; else echo bad > a.txt; fi; echo ok`})
	s.visit("/runs/" + team.RunID)
	s.click("Compare the candidates")
	s.await("good", "bad", "Apply anyway")
	s.is(`new Set([...document.querySelectorAll(".columns > section")].map(column => column.offsetTop)).size`, "1")
	s.is(`document.querySelector(".chosen .added td:last-child").textContent.trim()`, "good")
}

func TestAgentsAndFacts(t *testing.T) {
	const config = `{"knowledge": {"sources": [{"name": "notes", "type": "obsidian", "path": "."}]}, "tools": [
		{"alias": "helper", "access": "read-only", ` + shellAgent + `}, {"alias": "absent", "command": "claude"}`
	p := newProject(t, config+"]}")
	p.Distrust()
	p.Approve()
	p.Config(config + `, {"alias": "stranger", "command": "touch started"}]}`)
	s := openSite(t, p)
	s.click("Agents")
	s.await("read-only", "npm install", "awaits approval", "touch", "agent-factory-mcp trust")
	s.is(`document.querySelector("#agent-helper dd:last-of-type").textContent`, "on")
	s.is(`document.querySelectorAll("textarea").length`, "1")
	s.typeInto("Prompt for helper", "  "+control+enter)
	s.await("helper was not asked", "the prompt is empty")
	s.typeInto("Prompt for helper", enter+"$ expr 6 '*' 707")
	s.click("Send")
	s.await("4242")

	s.Run("kg", "propose", "ferry", "runs on", "port 80").OK(t)
	s.click("Facts")
	s.await("ferry runs on port 80")
	s.click("Ratify")
	s.await("Ratified: ", "No facts await review")
	s.Run("kg", "propose", "ferry", "is owned by", "nobody").OK(t)
	s.click("Facts")
	s.await("nobody")
	s.typeInto("Reason", "it has an owner"+enter)
	s.await("Rejected: ")
	harness.Contains(t, s.Run("kg", "history", "--json").OK(t).Stdout, `"ratified"`, "it has an owner")
}
