version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - testifylint
    - unconvert
    - unparam
  settings:
    errcheck:
      exclude-functions:
        - (*github.com/snowguid/snowguid/guid.GUID).Close # no ID is at risk if it fails
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/snowguid/snowguid
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
