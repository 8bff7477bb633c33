version: "2"
run:
  build-tags: [e2e, e2efull, e2eextra, e2evm, bench]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nilerr, unconvert, copyloopvar, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    staticcheck:
      # An error's second line is a remedy, and so a sentence.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022]
    depguard:
      rules:
        runtime:
          files: ["**/runtime/**"]
          deny:
            - {pkg: github.com/kubekeel/kubekeel/core, desc: "imports run cmd → modules → core → runtime"}
        engine:
          files: ["**/runtime/**", "**/core/**", "**/templates/**"]
          deny:
            - {pkg: github.com/kubekeel/kubekeel/modules, desc: "imports run cmd → modules → core → runtime"}
            - {pkg: github.com/spf13/cobra, desc: "flags belong in cmd"}
        generic:
          files: ["**/runtime/**", "**/core/**"]
          deny:
            - {pkg: github.com/kubekeel/kubekeel/templates, desc: "only modules use templates"}
        modules:
          files: ["**/modules/**", "!$test"]
          deny:
            - {pkg: github.com/kubekeel/kubekeel/cmd, desc: "imports run cmd → modules → core → runtime"}
            - {pkg: golang.org/x/crypto/ssh, desc: "modules reach hosts through the engine"}
formatters:
  enable: [gofmt]
