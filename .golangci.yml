version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - asciicheck
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - intrange
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,*testing.B,testing.TB"
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
    staticcheck:
      # QF1001 would rewrite !(x > 0), which also catches NaN. Messages may
      # start with the name of a matrix (ST1005).
      checks: [all, -QF1001, -ST1005]
  exclusions:
    generated: strict
    rules:
      # Files are written through internal/host/safefile, so a deferred Close ends a read.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)$'

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
