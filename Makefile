# Outside programs that the tests and the linter need are installed here.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pqlab-tools
export PATH := $(TOOLS)/bin:$(PATH)

PREFIX ?= $(HOME)/.local
DIST ?= dist

.PHONY: test race lint check tools dist install uninstall

# Tests in these packages need the cores to themselves, so the packages run one at a time.
# Their parallel tests mostly wait, so more of those run than there are cores.
TAKE_TURNS := ./infra ./runner $(addprefix ./runner/internal/,agent agent/load agent/server/haproxy agent/server/nginx tools/bench tools/dist)

test: tools
	PQLAB_SOURCES=apt go test -timeout 40m $$(go list ./... | grep -vxF "$$(go list $(TAKE_TURNS))")
	PQLAB_SOURCES=apt go test -p 1 -parallel 4 -timeout 40m $(TAKE_TURNS)

# The race detector needs cgo, which the product does not. It sees every package
# that starts goroutines but infra, whose Pulumi takes minutes to compile. The analysis
# is slow under it, and is covered by the report of the study in the second line.
# The two packages left out by name start no goroutine, and are slow under it too.
race: tools
	PQLAB_SOURCES=apt CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 go test -race -short $$(go list ./runner/... ./builders/... | grep -vE '/(draft|schematest)$$')
	PQLAB_SOURCES=apt CGO_ENABLED=1 go test -race -count=1 -run NoDataRace ./runner

lint: tools
	golangci-lint run ./...

check:
	go vet ./...
	go build ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build -trimpath -o /dev/null ./runner

# VERSION overrides the commit's tag. PLATFORMS narrows the archives, as in PLATFORMS=linux/amd64.
dist:
	go run ./runner/internal/tools/dist archives --out="$(DIST)" --version="$(VERSION)" $(PLATFORMS)

install:
	go run ./runner/internal/tools/dist install --prefix="$(PREFIX)" --destdir="$(DESTDIR)" --version="$(VERSION)"

uninstall:
	go run ./runner/internal/tools/dist uninstall --prefix="$(PREFIX)" --destdir="$(DESTDIR)"

tools:
	.ci/install "$(TOOLS)"

# ARGS go to the benchmark, as in `make bench ARGS=-memory`. It is built and not
# left to `go run`, so that a signal reaches the process that must stop nginx.
.PHONY: bench
bench:
	go build -o "$(TOOLS)/bin/pqlab-bench" ./runner/internal/tools/bench
	exec "$(TOOLS)/bin/pqlab-bench" $(ARGS)
