version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - lll
    - misspell
    - nestif
    - nilerr
    - nolintlint
    - revive
    - unconvert
  settings:
    # A package imports only from its own layer and the layers before it: text, ray, model, kube,
    # controller, operator, history, task, and then cli and server.
    depguard:
      rules:
        text:
          files: ["**/internal/text/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/raykeeper/raykeeper/internal/ray, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/model, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/kube, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/controller, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/operator, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/history, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/task, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/cli, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/server, desc: it is a later layer}
            - {pkg: k8s.io/client-go, desc: this layer is pure}
            - {pkg: sigs.k8s.io/controller-runtime, desc: this layer is pure}
            - {pkg: k8s.io/utils/clock, desc: this layer is pure}
        ray:
          files: ["**/internal/ray/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/raykeeper/raykeeper/internal/model, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/kube, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/controller, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/operator, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/history, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/task, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/cli, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/server, desc: it is a later layer}
            - {pkg: k8s.io/client-go, desc: Ray's clients know no API server}
            - {pkg: sigs.k8s.io/controller-runtime, desc: Ray's clients know no API server}
        model:
          files: ["**/internal/model/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/raykeeper/raykeeper/internal/kube, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/controller, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/operator, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/history, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/task, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/cli, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/server, desc: it is a later layer}
            - {pkg: k8s.io/client-go, desc: this layer is pure}
            - {pkg: sigs.k8s.io/controller-runtime, desc: this layer is pure}
            - {pkg: k8s.io/utils/clock, desc: this layer is pure}
        kube:
          files: ["**/internal/kube/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/raykeeper/raykeeper/internal/controller, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/operator, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/history, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/task, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/cli, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/server, desc: it is a later layer}
        controller:
          files: ["**/internal/controller/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/raykeeper/raykeeper/internal/operator, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/history, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/task, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/cli, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/server, desc: it is a later layer}
        operator:
          files: ["**/internal/operator/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/raykeeper/raykeeper/internal/history, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/task, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/cli, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/server, desc: it is a later layer}
        history:
          files: ["**/internal/history/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/raykeeper/raykeeper/internal/task, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/cli, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/server, desc: it is a later layer}
        task:
          files: ["**/internal/task/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/raykeeper/raykeeper/internal/cli, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/server, desc: it is a later layer}
            - {pkg: github.com/raykeeper/raykeeper/internal/history/archive, desc: the stores' libraries stay out of the command line}
        cli:
          files: ["**/internal/cli/**", "**/internal/server/console/**", "**/internal/server/signin/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/raykeeper/raykeeper/internal/server$, desc: the stores' libraries stay out of the command line}
            - {pkg: github.com/raykeeper/raykeeper/internal/history/archive, desc: the stores' libraries stay out of the command line}
        owners:
          files: ["**/controller/rayjob/**", "**/controller/rayservice/**", "**/controller/raycronjob/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/raykeeper/raykeeper/internal/controller/raycluster, desc: act through the RayCluster object}
    gocognit:
      min-complexity: 25
    lll:
      line-length: 140
      tab-width: 4
    nestif:
      min-complexity: 5
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      - {linters: [lll], source: '^\s*// \+kubebuilder:'} # A marker cannot be wrapped.

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/raykeeper/raykeeper

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
