version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - asciicheck
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - gosec
    - intrange
    - makezero
    - mirror
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - sloglint
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    # A request goes server → graph → operation → policy → adapter, and so do
    # imports. Tests may wire any layers together.
    depguard:
      rules:
        graph:
          files: ["**/graph/**", "!$test"]
          deny:
            - { pkg: net$, desc: graph makes no network call }
            - { pkg: net/http, desc: graph makes no network call }
            - { pkg: database/sql, desc: graph makes no network call }
            - { pkg: github.com/valyala/fasthttp, desc: graph makes no network call }
            - { pkg: google.golang.org/grpc, desc: graph makes no network call }
            - { pkg: github.com/redis, desc: graph makes no network call }
            - { pkg: github.com/mainstay/mainstay/guard/store, desc: graph makes no network call }
            - { pkg: github.com/mainstay/mainstay/resolvers/upstream, desc: graph makes no network call }
            - { pkg: github.com/mainstay/mainstay/resolvers/rest, desc: graph knows only the resolver interface }
            - { pkg: github.com/mainstay/mainstay/resolvers/graphql, desc: graph knows only the resolver interface }
            - { pkg: github.com/mainstay/mainstay/resolvers/grpc, desc: graph knows only the resolver interface }
            - { pkg: github.com/mainstay/mainstay/resolvers/typed, desc: graph knows only the resolver interface }
            - { pkg: github.com/mainstay/mainstay/server, desc: "server imports graph, never the reverse" }
        resolvers:
          files: ["**/resolvers/**", "!$test"]
          deny:
            - { pkg: github.com/mainstay/mainstay/server, desc: imports go from server down to resolvers }
            - { pkg: github.com/mainstay/mainstay/graph, desc: imports go from graph down to resolvers }
        policy:
          files: ["**/guard/resilience/**", "!$test"]
          deny:
            - { pkg: github.com/mainstay/mainstay/guard/writes, desc: "operation imports policy, never the reverse" }
        adapters:
          files:
            - "**/resolvers/rest/**"
            - "**/resolvers/graphql/**"
            - "**/resolvers/grpc/**"
            - "**/resolvers/typed/**"
            - "**/resolvers/upstream/**"
            - "!$test"
          deny:
            - { pkg: github.com/mainstay/mainstay/guard/writes, desc: an adapter knows nothing of the layers above it }
            - { pkg: github.com/mainstay/mainstay/guard/resilience, desc: an adapter knows nothing of the layers above it }
        wiring:
          files: ["**/server/**", "**/graph/**", "**/resolvers/**", "!$test"]
          deny:
            - { pkg: github.com/mainstay/mainstay/gateway, desc: "gateway wires the layers, which know nothing of it" }
            - { pkg: github.com/mainstay/mainstay/cli, desc: only main imports the commands }
            - { pkg: github.com/mainstay/mainstay/cli/demo, desc: the gateway knows nothing of the demo }
    gocritic:
      disabled-checks: [ifElseChain]
    gosec:
      excludes:
        - G104 # errcheck's job
        - G115 # every integer conversion
        - G204 # running a program whose name is in a variable
        - G301 # a project's folders and files are readable, as an editor's would be
        - G302
        - G304 # reading the files that the user names is the job
        - G306
        - G404 # jitter and sampling need no secure randomness
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - { name: unused-parameter, disabled: true } # an interface's names document a method

  exclusions:
    generated: strict
    presets: [std-error-handling]
    paths: [node_modules]
    rules:
      - { path: _test\.go, linters: [gosec, bodyclose] }
      # A fixture's resolvers are described by its schema.
      - { path: resolvers/typed/internal/library, linters: [revive], text: "^exported:" }

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/mainstay/mainstay]
