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
    # Imports run one way: cli > gateway > server > graph > guard > resolvers > internal.
    # Each rule names the folders below a layer, which may not import it. Tests and e2e/ may import anything.
    depguard:
      rules:
        below-cli:
          files: ["${base-path}/{gateway,server,graph,guard,resolvers,internal}/**", "!$test"]
          deny: [{ pkg: github.com/mainstay/mainstay/cli, desc: &down imports run downwards }]
        below-gateway:
          files: ["${base-path}/{server,graph,guard,resolvers,internal}/**", "!$test"]
          deny: [{ pkg: github.com/mainstay/mainstay/gateway, desc: *down }]
        below-server:
          files: ["${base-path}/{graph,guard,resolvers,internal}/**", "!$test"]
          deny: [{ pkg: github.com/mainstay/mainstay/server, desc: *down }]
        below-graph:
          files: ["${base-path}/{guard,resolvers,internal}/**", "!$test"]
          deny: [{ pkg: github.com/mainstay/mainstay/graph, desc: *down }]
        below-guard:
          files: ["${base-path}/{resolvers,internal}/**", "!$test"]
          deny: [{ pkg: github.com/mainstay/mainstay/guard, desc: *down }]
        below-resolvers:
          files: ["${base-path}/internal/**", "!$test"]
          deny: [{ pkg: github.com/mainstay/mainstay/resolvers, desc: *down }]
        below-writes:
          files: ["${base-path}/guard/{cache,resilience,store}/**", "!$test"]
          deny: [{ pkg: github.com/mainstay/mainstay/guard/writes, desc: &order "the guards run in the order writes > cache > resilience" }]
        below-cache:
          files: ["${base-path}/guard/{resilience,store}/**", "!$test"]
          deny: [{ pkg: github.com/mainstay/mainstay/guard/cache, desc: *order }]
        no-network:
          files: ["${base-path}/graph/**", "!$test"]
          deny:
            - { pkg: net$, desc: &offline graph makes no network call }
            - { pkg: net/http, desc: *offline }
            - { pkg: database/sql, desc: *offline }
            - { pkg: github.com/valyala/fasthttp, desc: *offline }
            - { pkg: google.golang.org/grpc, desc: *offline }
            - { pkg: github.com/mainstay/mainstay/internal/redis, desc: *offline }
            - { pkg: github.com/mainstay/mainstay/guard, desc: &contracts graph knows only the interfaces in package resolvers }
            - { pkg: github.com/mainstay/mainstay/resolvers/, desc: *contracts }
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
