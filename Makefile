# Everything here needs only Go and make, except `lint` (golangci-lint) and `interop` (see docs).

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
RELEASE := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X tidegate/internal/cli.version=$(VERSION)'
TARGETS := armv6 armv7 arm64 amd64

.PHONY: build test lint interop demo dist clean $(TARGETS:%=dist-%)

build:
	$(RELEASE) -o bin/ ./cmd/...

test:
	go test ./...

lint:
	golangci-lint run

# Tests against real servers and tools. A missing one fails its test.
interop:
	go test -tags interop -run Interop -timeout 30m ./...

# Tests against Kafka, Pulsar and Flink. Needs Java 17, Maven, Mosquitto and 450 MB of jars.
.PHONY: fleet
fleet: .cache/fleet/kafka .cache/fleet/pulsar .cache/fleet/flink
	go test -tags fleet -run Interop -p 1 -timeout 60m ./sinks/kafka ./sinks/pulsar ./test/upstream ./test/fleet

.cache/fleet/%: test/fleet/servers/%.pom.xml
	rm -rf $@ $@.part
	mvn -B -q -f $< dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory=$(CURDIR)/$@.part
	mv $@.part $@

# Runs until Ctrl-C, or for a while: make demo FOR=10s
demo:
	@echo 'Building tidegate and the simulator...'
	@$(RELEASE) -o bin/ ./cmd/tidegate ./cmd/firmware-sim
	@exec bin/firmware-sim demo --tidegate bin/tidegate $(if $(FOR),--for $(FOR))

dist: $(TARGETS:%=dist-%)

dist-armv6: PLATFORM := GOARCH=arm GOARM=6
dist-armv7: PLATFORM := GOARCH=arm GOARM=7
dist-arm64: PLATFORM := GOARCH=arm64
dist-amd64: PLATFORM := GOARCH=amd64
$(TARGETS:%=dist-%): dist-%:
	GOOS=linux $(PLATFORM) $(RELEASE) -o dist/linux-$*/ ./cmd/tidegate ./cmd/tidegate-full

clean:
	rm -rf bin dist
