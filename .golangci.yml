version: "2"

run:
  tests: true
  timeout: 15m

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - intrange
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    depguard:
      rules:
        leaves:
          files: ["**/scenarios/**", "**/infra/lab/**", "!$test"]
          deny:
            - {pkg: github.com/pqlab/pqlab/results, desc: scenarios and infra/lab import nothing of ours}
            - {pkg: github.com/pqlab/pqlab/builders, desc: scenarios and infra/lab import nothing of ours}
            - {pkg: github.com/pqlab/pqlab/analysis, desc: scenarios and infra/lab import nothing of ours}
            - {pkg: github.com/pqlab/pqlab/runner, desc: scenarios and infra/lab import nothing of ours}
        records:
          files: ["**/results/**", "**/analysis/**"]
          deny:
            - {pkg: github.com/pqlab/pqlab/builders, desc: results and analysis know only scenarios and results}
            - {pkg: github.com/pqlab/pqlab/infra, desc: results and analysis know only scenarios and results}
            - {pkg: github.com/pqlab/pqlab/runner, desc: results and analysis know only scenarios and results}
        pulumi:
          files: ["$all", "!**/infra/**"]
          deny:
            - {pkg: github.com/pulumi, desc: only the Pulumi program imports Pulumi}
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
