VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)

.PHONY: build
build:
	CGO_ENABLED=0 go build -o bin/kk ./cmd/kk
