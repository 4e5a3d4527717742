version: "3"

tasks:
  default:
    silent: true
    cmd: "{{.TASK_EXE}} --list"

  build:
    desc: Build ./agent-factory-mcp
    env: {CGO_ENABLED: "0"}
    cmd: go build -o agent-factory-mcp{{exeExt}} ./cmd/agent-factory-mcp

  install:
    desc: Install agent-factory-mcp into Go's bin folder
    env: {CGO_ENABLED: "0"}
    cmd: go install ./cmd/agent-factory-mcp

  test:
    desc: Run the tests that need only Go and git
    cmd: go test {{.CLI_ARGS}} ./...

  test:race:
    desc: Run those tests with the race detector, in the product too
    cmd: go test -race -timeout 25m {{.CLI_ARGS}} ./...

  test:real:
    desc: Test the real CLIs against a mock model, and the packages as users install them
    vars:
      PACKAGES:
        sh: git grep --untracked -lE '^//go:build (.* )?real( |$)' -- '*_test.go' | sed 's|^|./|; s|/[^/]*$||' | sort -u | xargs
    cmds:
      - task: tools
      - go mod download
      - .ci/offline go test -tags real -p 1 -count 1 -timeout 45m {{.PACKAGES}} {{.CLI_ARGS}}

  test:wine:
    desc: Run the Windows build under Debian's wine
    cmd: .ci/offline go test -tags wine -count 1 ./internal/e2e/wine {{.CLI_ARGS}}

  lint:
    desc: Run the pinned linters on the code and the workflows
    cmds:
      - .ci/install-tools lint
      - source .ci/env && golangci-lint run ./... && actionlint
      - go vet -tags real,bench,wine ./...

  bench:
    desc: Measure speed and memory beside the baselines (task bench -- -rows launch,call)
    dir: internal/e2e/bench
    cmds:
      - ../../../.ci/install-tools agents
      - go mod download
      - ../../../.ci/offline go test -tags bench -timeout 30m {{.CLI_ARGS}}

  dist:
    desc: Build binaries for six platforms, checksums and the npm packages into dist/
    cmd: go run ./internal/dist {{.CLI_ARGS}}

  dist:host:
    desc: Build only this machine's binary and npm tarball into dist/
    cmd: go run ./internal/dist -host {{.CLI_ARGS}}

  tools:
    internal: true
    cmd: .ci/install-tools agents knowledge

  compile:
    internal: true
    cmds:
      - go build ./...
      - task: lint
      - task: dist
      # The tests must compile where they cannot run here. These flags reuse what dist has built.
      - for: [darwin, windows]
        cmd: CGO_ENABLED=0 GOOS={{.ITEM}} GOARCH=arm64 go vet -trimpath ./...

  ci:
    desc: Run every check
    deps: [tools, compile] # side by side, since one mostly waits for downloads
    cmds:
      - task: test:race
      - task: test:real
