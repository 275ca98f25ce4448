name: Set up Go and the lab
description: Gives a runner what the make targets need, as CONTRIBUTING.md lists it.

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
        cache-dependency-path: |
          go.sum
          lab/go.sum

    # The lab installs its own programs, so this only puts micromamba on PATH.
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none

    - name: Allow user namespaces, which Ubuntu 24.04 restricts
      run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      shell: bash

    # The lab has no route out, so the tests cannot fetch modules themselves.
    - run: go mod download && go mod download -C lab
      shell: bash
