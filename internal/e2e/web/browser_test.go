//go:build real

// Package web_test drives the web page in Chromium, through chromedriver.
package web_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

type object = map[string]any

// A browser is one session of the WebDriver protocol.
type browser struct {
	t       *testing.T
	session string
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	driver := exec.Command("chromedriver", "--port=0")
	driver.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
	output, err := driver.StdoutPipe()
	if err == nil {
		err = driver.Start()
	}
	if err != nil {
		t.Fatalf("%v; install Chromium and chromedriver", err)
	}
	t.Cleanup(func() {
		_ = driver.Process.Kill()
		_ = driver.Wait()
	})
	b := &browser{t: t}
	started := regexp.MustCompile(`successfully on port (\d+)`)
	for lines := bufio.NewScanner(output); b.session == "" && lines.Scan(); {
		if port := started.FindStringSubmatch(lines.Text()); port != nil {
			b.session = "http://127.0.0.1:" + port[1] + "/session"
		}
	}
	flags := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1200,800"}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // Chromium refuses to start as root otherwise
	}
	var created struct{ SessionID string }
	b.do("", object{"capabilities": object{"alwaysMatch": object{
		"goog:chromeOptions": object{"args": flags}, "goog:loggingPrefs": object{"browser": "ALL"},
		"timeouts": object{"implicit": harness.Patience.Milliseconds() / 6},
	}}}, &created)
	b.session += "/" + created.SessionID
	t.Cleanup(func() {
		b.checkConsole()
		_ = b.send(http.MethodDelete, "", nil, nil)
	})
	return b
}

func (b *browser) send(method, path string, body, value any) error {
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body)
	}
	request, _ := http.NewRequest(method, b.session+path, bytes.NewReader(encoded))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s: %.300s", path, encoded, reply)
	}
	return json.Unmarshal(reply, &struct{ Value any }{value})
}

func (b *browser) do(path string, body, value any) {
	b.t.Helper()
	if err := b.send(http.MethodPost, path, body, value); err != nil {
		b.t.Fatal(err)
	}
}

// checkConsole fails the test for a script's error, or anything that the content policy had to stop.
func (b *browser) checkConsole() {
	var entries []struct{ Source, Message string }
	b.do("/se/log", object{"type": "browser"}, &entries)
	for _, entry := range entries {
		if entry.Source != "network" {
			b.t.Errorf("the console says: %s", entry.Message)
		}
	}
}

func (b *browser) open(address string) {
	b.t.Helper()
	b.do("/url", object{"url": address}, nil)
}

func (b *browser) devTools(command string, params object, value any) {
	b.t.Helper()
	b.do("/goog/cdp/execute", object{"cmd": command, "params": params}, value)
}

// value returns what a JavaScript expression gives, as text.
func (b *browser) value(expression string) (text string) {
	_ = b.send(http.MethodPost, "/execute/sync", object{"script": "return String(" + expression + ")", "args": []string{}}, &text) // a page may be loading
	return text
}

// onElement sends a command to the first element that an XPath finds. A live part may be replaced in between.
func (b *browser) onElement(xpath, command string, body object) {
	b.t.Helper()
	for {
		var found map[string]string
		b.do("/element", object{"using": "xpath", "value": xpath}, &found)
		for _, id := range found {
			err := b.send(http.MethodPost, "/element/"+id+"/"+command, body, nil)
			if err == nil {
				return
			} else if !strings.Contains(err.Error(), "stale element") {
				b.t.Fatal(err)
			}
		}
	}
}

// click clicks the first link, button or summary that holds a text.
func (b *browser) click(text string) {
	b.t.Helper()
	b.onElement(fmt.Sprintf(`//*[self::a or self::button or self::summary or self::option][contains(., %q)]`, text), "click", object{})
}

// enter is the Enter key, in a text for typeInto.
const enter, control = "\uE007", "\uE009"

func (b *browser) typeInto(label, text string) {
	b.t.Helper()
	b.onElement(fmt.Sprintf(`//*[@aria-label=%q]`, label), "value", object{"text": text})
}

// text returns what the page holds, also out of sight.
func (b *browser) text() string { return b.value(`document.querySelector("main").textContent`) }

// await waits until the page holds each of the phrases.
func (b *browser) await(phrases ...string) {
	b.t.Helper()
	defer func() {
		if b.t.Failed() {
			b.t.Logf("the page says: %s", strings.Join(strings.Fields(b.text()), " "))
		}
	}()
	for _, phrase := range phrases {
		harness.Eventually(b.t, "the page says "+phrase, func() bool { return strings.Contains(b.text(), phrase) })
	}
}

func (b *browser) is(expression, want string) {
	b.t.Helper()
	if got := b.value(expression); got != want {
		b.t.Errorf("%s is %q, and should be %q", expression, got, want)
	}
}
