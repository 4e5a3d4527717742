package e2e_test

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
)

func TestAProgramRunsInTheBackground(t *testing.T) {
	p := harness.Parallel(t)
	slow := p.Fake("slow", fakecli.Behaviour{Help: fakecli.GreeterHelp, Hold: true, Stdout: "passed"})
	own := p.Fake("paint", fakecli.Behaviour{Help: "Usage: paint [options]\n\nOptions:\n  --background C  Colour\n  --cwd DIR  Folder\n"})
	s := p.Serve("slow", "paint")

	started := s.Call("ask-slow", args{"background": true})
	harness.Equal(t, "status", started.Status, "running")
	slow.Release()
	harness.Equal(t, "answer", s.Finish(started).OK(t).Answer, "passed")

	s.Call("ask-paint", args{"background": "red", "cwd": "elsewhere"}).OK(t)
	harness.Equal(t, "the program's own flags", own.Last().Args, []string{"--background", "red", "--cwd", "elsewhere"})
}

func TestAProgramRunsInAFolderOfItsOwn(t *testing.T) {
	p := harness.Parallel(t)
	greet := p.Fake("greet", fakecli.Behaviour{Help: fakecli.GreeterHelp})
	p.WriteFile("sub/job.sh", "")
	p.WriteFile("job.sh", "")
	shared := filepath.Dir(p.WriteFile(filepath.Join(p.Home, "shared/file"), ""))
	if err := os.Symlink(p.Home, p.Path("out")); err != nil {
		t.Fatal(err)
	}
	p.Entries(`{"command": "greet", "resourceDirs": ["~/shared"]}`, `{"alias": "job-runner", "command": "greet", "args": ["job.sh"]}`)
	s := p.Serve()

	for cwd, want := range map[string]string{"sub": p.Path("sub"), shared: shared} {
		s.Call("ask-greet", args{"cwd": cwd}).OK(t)
		harness.Equal(t, cwd, []string{greet.Last().Dir, greet.Last().Env["PWD"]}, []string{want, want})
	}
	for _, cwd := range []string{"..", "out", p.Home, "absent", "job.sh"} {
		s.Call("ask-greet", args{"cwd": cwd}).Fails(t, "no folder inside")
	}
	s.Call("job-runner", args{"cwd": "sub"}).Fails(t, "another file there")
	harness.Equal(t, "runs", len(greet.Calls()), 2)
}

func TestCwdNeitherMovesTheSandboxNorOpensASecretFolder(t *testing.T) {
	if !sandbox.Available() {
		t.Skip("this machine has no sandbox")
	}
	p := harness.Parallel(t)
	linkReal(t, p, "touch", "ls")
	p.WriteFile("sub/file", "")
	p.WriteFile(filepath.Join(p.Home, ".ssh/id_ed25519"), "key")
	p.Entries(`{"command": "touch", "access": "edit"}`, `{"command": "ls", "resourceDirs": ["~"]}`)
	s := p.Serve()

	s.Call("ask-touch", args{"cwd": "sub", "args": []string{"here", "../above"}}).OK(t)
	harness.Equal(t, "written", []bool{p.Exists("sub/here"), p.Exists("above")}, []bool{true, true})
	s.Call("ask-ls", args{"cwd": filepath.Join(p.Home, ".ssh")}).Fails(t, "cwd is refused")
}

func TestBytesThatAreNotUTF8StayVisible(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("greet", fakecli.Behaviour{Help: fakecli.GreeterHelp, Writes: [][]byte{[]byte("\xff"), []byte("caf\xe9 caf\xe8 caf\xc3"), []byte("\xa9")}})
	result := p.Serve("greet").Call("ask-greet", args{}).OK(t)
	harness.Equal(t, "answer", result.Answer, `\xffcaf\xe9 caf\xe8 café`)
	harness.Contains(t, result.Text, "not UTF-8")
}

func TestAnImageOnStdoutIsReturnedAsOne(t *testing.T) {
	picture := image.NewGray(image.Rect(0, 0, 400, 400))
	for i := range picture.Pix {
		picture.Pix[i] = byte(i * i * i >> 9)
	}
	var asPNG, asJPEG bytes.Buffer
	harness.Equal(t, "encoding", []error{png.Encode(&asPNG, picture), jpeg.Encode(&asJPEG, picture, nil)}, []error{nil, nil})

	p := harness.Parallel(t)
	plot := p.Fake("plot", fakecli.Behaviour{Help: fakecli.GreeterHelp})
	s := p.Serve("plot")
	for mediaType, data := range map[string][]byte{"image/png": asPNG.Bytes(), "image/jpeg": asJPEG.Bytes()} {
		plot.Set(fakecli.Behaviour{Help: fakecli.GreeterHelp, Writes: [][]byte{data[:2], data[2:]}})
		first := s.Call("ask-plot", args{}).OK(t)
		stored := p.Serve("plot").Call("job", args{"runId": first.RunID}).OK(t)
		for _, result := range []harness.Result{first, stored} {
			if got := result.Images; len(got) != 1 || got[0].MIMEType != mediaType || !bytes.Equal(got[0].Data, data) {
				t.Errorf("the %s did not come back; the text is %.200q", mediaType, result.Text)
			}
		}
	}
	plot.Set(fakecli.Behaviour{Help: fakecli.GreeterHelp, Writes: [][]byte{asPNG.Bytes()}, Flood: 4 << 20})
	harness.Contains(t, s.Call("ask-plot", args{}).OK(t).Text, "more than 3 MiB")
}

func TestAnAgentWithoutADescriptionGetsOne(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Behaviour{StreamJSON: true})
	p.Entries(`{"alias": "critic", "command": "claude", "systemPrompt": "You review\nGo code."}`)
	harness.Contains(t, p.Serve().Tool("critic").Description, "claude", "Read-only", "You review Go code.")
}
