VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PREFIX ?= /usr/local
LDFLAGS := -s -w -X main.version=$(VERSION)

GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
APIDIFF ?= go run golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
NFPM ?= go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2

# The commit whose API, commands and stored formats must keep working.
RELEASED := 1fb565d

# Test hosts live in namespaces, which only root can make.
ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=KK_LAB,KK_LAB_CACHE,KK_LAB_EXTRA,KK_LAB_ACCEL,KK_LAB_KEEP env "PATH=$(PATH)")
GOTEST := go test -exec '$(or $(ROOT),env)' -count=1
NEED := $(ROOT) test/need

.PHONY: build bin/kk-race bin/kk-released install release demo test test-debian13 e2e e2e-full e2e-vm bench lint

build:
	CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o bin/kk ./cmd/kk

bin/kk-race:
	go build -race -o $@ ./cmd/kk

bin/kk-released:
	test/released $(RELEASED) go build -o '$(abspath $@)' ./cmd/kk

install: build
	mkdir -p '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/kk '$(DESTDIR)$(PREFIX)/bin/kk'

release: build
	VERSION='$(VERSION)' LDFLAGS='$(LDFLAGS)' NFPM='$(NFPM)' packaging/release

demo: build
	$(ROOT) test/lab/demo

test:
	$(NEED) gcc:gcc sshd:openssh-server ssh:openssh-client sudo:sudo fish:fish tcsh:tcsh zsh:zsh strace:strace tmux:tmux \
		docker-registry:docker-registry minisign:minisign genisoimage:genisoimage rpmbuild:rpm dpkg-scanpackages:dpkg-dev curl:curl openssl:openssl /bin/busybox:busybox
	$(GOTEST) -race ./...

test-debian13:
	CGO_ENABLED=0 go test -c -o bin/remote.test ./runtime/remote
	$(ROOT) test/sshd/debian13 gnu bin/remote.test
	$(ROOT) test/sshd/debian13 rust bin/remote.test

e2e: build
	$(NEED) gcc:gcc /bin/busybox:busybox curl:curl docker-registry:docker-registry
	$(GOTEST) -tags e2e -timeout 90m -v ./test/e2e

e2e-full: build
	$(NEED) gcc:gcc /bin/busybox:busybox curl:curl docker-registry:docker-registry
	$(GOTEST) -tags e2e,e2efull -timeout 6h -v ./test/e2e

# Calico's scenario needs its makers' files; see docs/lab.md.
e2e-vm: build
	$(NEED) curl:curl
	$(GOTEST) -tags 'e2e e2efull e2evm $(if $(KK_LAB_EXTRA),e2eextra)' -timeout 4h -v -run '^TestVM' ./test/e2e

bench: build
	$(NEED) sshd:openssh-server ssh:openssh-client ansible-playbook:ansible /usr/bin/time:time /usr/share/doc/ansible-mitogen:ansible-mitogen nft:nftables rsync:rsync
	$(GOTEST) -tags bench -timeout 2h -v ./test/bench

# What runs on hosts has no first line to name its shell; .shellcheckrc does.
HOST_SCRIPTS = $(shell find internal core runtime templates modules -name '*.sh')
OWN_SCRIPTS = .ci/run test/need test/released test/apidiff test/lab/lab test/lab/demo test/sshd/debian13 packaging/release \
	$(shell find test -name '*.sh' ! -path 'test/lab/lib/*')

# The linter's cache names files by their whole path, so another checkout's entries would miss the nolint comments.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/.lint-cache
lint:
	$(NEED) shellcheck:shellcheck
	go vet -tags e2e,e2efull,e2eextra,e2evm,bench ./...
	$(GOLANGCI_LINT) run
	test/apidiff $(RELEASED) $(APIDIFF)
	shellcheck $(HOST_SCRIPTS)
	shellcheck --norc --external-sources --check-sourced $(OWN_SCRIPTS)
