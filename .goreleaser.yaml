# Makes the release archives of a tag. See docs/deploying.md.
version: 2
project_name: mainstay

before:
  hooks:
    - go generate ./server/graphiql

builds:
  - env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/mainstay/mainstay/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides: [{ goos: windows, formats: [zip] }]
    files: [LICENSE, README.md, CHANGELOG.md, docs, deploy]

checksum:
  name_template: checksums.txt

changelog:
  disable: true # CHANGELOG.md is written by hand
