export CGO_ENABLED := 0

VERSION ?= $(shell sed -n 's/^appVersion: "\(.*\)"/\1/p' charts/raykeeper/Chart.yaml)
LDFLAGS = -X github.com/raykeeper/raykeeper/internal/version.Current=$(VERSION)
# gRPC's trace pages use html/template, and that makes the linker keep every exported method of every type.
# Tests and linters get the same tag, so that nothing is compiled twice.
export GOFLAGS := $(shell go env GOFLAGS 2>/dev/null) -tags=grpcnotrace
GO_VERSION := $(shell sed -n 's/^go //p' go.mod)
PYTHON_FILES = $(shell git ls-files '*.py' 2>/dev/null || find . -name '*.py')
IMAGE_FOLDERS := dist/amd64 dist/arm64
IMAGE_TOOL = go run ./hack/image -version '$(VERSION)'
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
# RELEASE is the commit of the last release, from which an upgrade must restart nothing.
RELEASE := fec8bda
SEEDS ?= 1-100
FUZZTIME ?= 10s
HELM ?= bin/lab tool helm
LAB_RUN := bin/lab run --ray 2.39.0,2.54.0 --
E2E := go test -count=1 -v ./test/e2e

# Go knows best what is out of date, so every target always runs.
.PHONY: help build lab generate check-generated lint demo demo-console test test-full test-race test-upgrade test-kueue test-prometheus test-oldest test-kubelet test-faults fuzz test-dist bench bench-autoscaler bench-jobs bench-start bench-history bench-console dist image push clean need-go need-chromium need-guest need-image $(IMAGE_FOLDERS)
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' Makefile

build: need-go ## Build bin/raykeeper, bin/raykeeper-operator and bin/raykeeper-server
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

lab: need-go ## Build bin/lab, the local Kubernetes
	go build -C lab -o ../bin/lab .

demo: build lab ## Run a Ray program in the lab, on a RayCluster that scales from zero and is updated under it
	bin/lab run -- examples/demo.sh

demo-console: build lab ## Run a few Ray workloads in the lab, one of them broken, and print a link to the web console
	bin/lab run --publish 0 -- examples/console/demo.sh

generate: need-go ## Write the deep copies, CRDs, chart roles and schemas, GCS messages, console templates and reference pages
	go run ./hack/generate

check-generated: need-go ## Fail if a generated file is stale
	go run ./hack/generate -check

lint: lab ## Run the linters
	go vet ./...
	go vet -C lab ./...
	bin/lab tool golangci-lint run ./...
	cd lab && ../bin/lab tool golangci-lint run --config ../.golangci.yml ./...
	bin/lab tool actionlint .github/workflows/*.yml
	$(if $(PYTHON_FILES),bin/lab tool ruff check $(PYTHON_FILES))
	$(if $(PYTHON_FILES),bin/lab tool mypy --strict $(PYTHON_FILES))

# The lab has no route out: lint comes first also because it downloads the modules that the tests need.
test: need-chromium check-generated lint build ## Run the linters and the tests, end-to-end ones included
	bin/lab sandbox -- go test -vet=off -timeout 30m ./...
	bin/lab sandbox -- go test -vet=off -short ./test/faults -args -seeds 1-2
	go test -C lab -vet=off ./...
	$(LAB_RUN) sh -ec 'go test -C lab -count=1 ./conformance; $(E2E) -timeout 30m -args -install'

# The tests read the Gateway API's CRDs from its module, which they do not import, and the lab cannot download it.
test-full: need-chromium build lab test-race test-dist test-upgrade test-kueue test-prometheus test-oldest test-kubelet ## Run the longer tests
	go mod download sigs.k8s.io/gateway-api
	go vet ./test/e2e
	$(LAB_RUN) $(E2E) -timeout 2h -args -install -full

test-race: lab ## Run seeded faults under the race detector; needs gcc
	go vet ./test/faults
	bin/lab sandbox -- env CGO_ENABLED=1 go test -race -count=1 ./test/faults -args -seeds 1-4

test-upgrade: build lab ## Run all four kinds under the last release, and upgrade it; needs the git history
	rm -rf dist/released && mkdir -p dist/released
	git archive -o dist/released.tar $(RELEASE) && tar -xf dist/released.tar -C dist/released
	$(MAKE) -C dist/released build && cp dist/released/bin/raykeeper bin/raykeeper-operator@released
	go vet ./test/e2e
	$(LAB_RUN) $(E2E) -timeout 30m -run UpgradeFromTheRelease -args -install -released '$(CURDIR)/dist/released'

# Each neighbour gets a lab of its own, since Kueue's webhooks and the faults for Prometheus would reach other tests.
test-kueue: build lab ## Run all four kinds beside Kueue
	go vet ./test/e2e
	bin/lab run --ray 2.39.0 --with kueue -- $(E2E) -timeout 1h -run '^TestKueue' -args -install -full

test-prometheus: build lab ## Have Prometheus fire and clear each alert, and answer the dashboard's queries
	go vet ./test/e2e
	bin/lab run --ray 2.39.0 --with prometheus -- $(E2E) -timeout 1h -run '^TestPrometheus' -args -install -full

test-oldest: build lab ## Install the chart, and run all four kinds, with Kubernetes 1.29 and Helm 3
	go vet ./test/e2e
	bin/lab run --ray 2.39.0 --kubernetes 1.29 --helm 3 -- $(E2E) -timeout 1h -run EachKindOnThisKubernetes -args -install -full

# The first guest shows that the lab's nodes are like a kubelet.
test-kubelet: need-guest build lab image ## Run the image and Ray under a real kubelet and containerd, in QEMU
	go vet ./test/e2e
	go vet -C lab ./conformance
	bin/lab run --kubelet dist/raykeeper.oci.tar -- go test -C lab -count=1 -v -timeout 1h ./conformance -parallel 2
	bin/lab run --kubelet dist/raykeeper.oci.tar --ray 2.39.0 -- $(E2E) -timeout 2h -run '^TestKubelet' -args -install -full \
		-patience 20m -helm-set image.repository=localhost/raykeeper

test-faults: lab ## Run the seeded test of faults for SEEDS=FIRST-LAST
	go vet ./test/faults
	bin/lab sandbox -- go test -count=1 -v -timeout 0 ./test/faults -args -seeds '$(SEEDS)'

fuzz: need-go ## Run each fuzz test for FUZZTIME
	grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' internal | while IFS=': ' read -r file _ name; do \
		go test "./$${file%/*}" -run '^$$' -fuzz "^$$name\$$" -fuzztime '$(FUZZTIME)' -fuzzminimizetime 1s || exit; \
	done

test-dist: build lab dist ## Try the release and go install, outside the checkout
	go mod download
	bin/lab run -- go test -count=1 -timeout 30m ./test/dist -args -release '$(CURDIR)/dist/release'

bench: build lab ## Measure the operator's speed and size; BENCH='-h' lists the options
	go build -o bin/bench ./test/bench
	bin/lab sandbox -- bin/bench $(BENCH)

bench-autoscaler: build lab ## Compare the native autoscaler with Ray's sidecar, in the lab
	go vet ./test/e2e
	bin/lab run -- $(E2E) -timeout 30m -run '^$$' -bench Autoscalers -benchtime 12x -args -install

bench-jobs: build lab ## Measure how long a RayJob waits for the operator, in the lab
	go vet ./test/e2e
	$(LAB_RUN) $(E2E) -timeout 30m -run '^$$' -bench 'Jobs|Queue' -benchtime 5x -args -install

bench-start: build lab ## Time the smallest RayJob from kubectl apply to Complete, in the lab
	go vet ./test/e2e
	$(LAB_RUN) $(E2E) -timeout 30m -run '^$$' -bench SmallestJob -benchtime 9x -args -install -helm-set server.enabled=false

bench-history: build lab ## Measure what the history costs, and how fast it is read, in the lab
	go vet ./test/e2e
	$(LAB_RUN) $(E2E) -timeout 30m -run '^$$' -bench 'HistoryTeardown|HistoryList' -benchtime 5x -args -install
	$(LAB_RUN) $(E2E) -timeout 30m -run '^$$' -bench HistoryFlood -benchtime 1x -args -install

bench-console: need-chromium build lab ## Measure the console's lists and its memory, among 2,000 clusters and 10,000 jobs
	go vet ./test/server
	bin/lab sandbox -- go test -count=1 -v -timeout 30m -run '^$$' -bench Console -benchtime 1x ./test/server -args -program '$(CURDIR)/bin/raykeeper-server'

dist: need-go $(if $(filter bin/lab,$(HELM)),lab) ## Write binaries, charts, install.yaml and checksums to dist/release
	rm -rf dist/release
	go run ./hack/dist -version '$(VERSION)' -image "$$IMAGE" -helm '$(HELM)' -output dist/release $(PLATFORMS)

image: $(IMAGE_FOLDERS) ## Write the amd64 and arm64 image to dist/raykeeper.oci.tar, without Docker
	$(IMAGE_TOOL) -output dist/raykeeper.oci.tar $(IMAGE_FOLDERS)

push: need-image $(IMAGE_FOLDERS) ## Push that image to IMAGE=REGISTRY/NAME[:TAG] with your Docker credentials
	$(IMAGE_TOOL) -push "$$IMAGE" $(IMAGE_FOLDERS)

clean: ## Remove bin/ and dist/
	rm -rf bin dist

$(IMAGE_FOLDERS): dist/%: need-go
	GOOS=linux GOARCH=$* go build -trimpath -ldflags '-s -w $(LDFLAGS)' -o $@/ ./cmd/raykeeper-operator ./cmd/raykeeper-server

# conda-forge has no Chromium, so it comes from the system's packages.
need-chromium:
	@command -v chromium >/dev/null || { [ "$$(id -u)" = 0 ] && apt-get update -q && apt-get install -qy chromium; } || \
	{ echo "The tests of the console need chromium on PATH. Install your system's package of it." >&2; exit 1; }

need-guest:
	@command -v qemu-system-x86_64 >/dev/null && command -v mmdebstrap >/dev/null && command -v mke2fs >/dev/null || \
	{ [ "$$(id -u)" = 0 ] && apt-get update -q && apt-get install -qy --no-install-recommends qemu-system-x86 mmdebstrap e2fsprogs; } || \
	{ echo "The guest needs qemu-system-x86_64, mmdebstrap and mke2fs on PATH. Install your system's packages of them." >&2; exit 1; }

need-image:
	@test -n "$$IMAGE" || { echo "Say where to push: make push IMAGE=registry.example.com/team/raykeeper" >&2; exit 1; }

need-go:
	@command -v go >/dev/null || { echo "Go is not on PATH. Install Go $(GO_VERSION) or later from https://go.dev/dl/." >&2; exit 1; }
	@have=$$(go env GOVERSION | sed 's/^[^0-9]*//'); \
	printf '%s\n' '$(GO_VERSION)' "$$have" | sort -C -t . -k 1,1n -k 2,2n -k 3,3n || \
	{ echo "This Go ($${have:-version unknown}) is too old. Install Go $(GO_VERSION) or later from https://go.dev/dl/." >&2; exit 1; }
