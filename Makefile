# Outside programs that the tests and the linter need are installed here.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pqlab-tools
export PATH := $(TOOLS)/bin:$(PATH)

.PHONY: test lint check tools

# Packages are tested one at a time, since many tests need the cores to themselves.
test: tools
	PQLAB_SOURCES=apt go test -p 1 -timeout 40m ./...

lint: tools
	golangci-lint run ./...

check:
	go vet ./...
	go build ./...
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./runner

tools:
	.ci/install "$(TOOLS)"

# ARGS go to the benchmark, as in `make bench ARGS=-memory`. It is built and not
# left to `go run`, so that a signal reaches the process that must stop nginx.
.PHONY: bench
bench:
	go build -o "$(TOOLS)/bin/pqlab-bench" ./runner/internal/bench
	exec "$(TOOLS)/bin/pqlab-bench" $(ARGS)
