KUBEGRAFT := node dist/cli/main.js
BIN := node_modules/.bin
INSTALLED := node_modules/.package-lock.json
SUITES := $(addprefix test-,unit cli cluster corpus install)

.PHONY: update render check diff image build test $(SUITES) fuzz test-engines test-node lint bench dev

# ARGS reaches the command: `make update ARGS=--locked`, `make test ARGS=test/unit/patch`.
update render check diff image: build
	$(KUBEGRAFT) $@ $(ARGS)

build: dist/.built

test: build
	$(BIN)/vitest run $(ARGS)

$(SUITES): test-%: build
	$(BIN)/vitest run test/$*/ $(ARGS)

# The real Flux and Argo CD sync rendered trees. Their programs come from the folder KUBEGRAFT_ENGINES, or from PATH.
test-engines: build
	node --import tsx testbed/engines/main.ts $(ARGS)

# The property tests of our own parsers, for longer and from a new seed. FUZZ_SEED repeats a run.
FUZZED := $(addprefix test/unit/,patch/properties patch/meaning objects/yaml gpu/logs/properties)
FUZZ_SEED ?= $(shell date +%s)
FUZZ_TIMES ?= 5
fuzz: build
	FUZZ_SEED=$(FUZZ_SEED) FUZZ_TIMES=$(FUZZ_TIMES) $(BIN)/vitest run --testTimeout=0 $(or $(ARGS),$(FUZZED))

lint: $(INSTALLED)
	$(BIN)/biome check --error-on-warnings
	$(BIN)/tsc --noEmit
	$(BIN)/tsc --project scripts
	$(BIN)/tsx scripts/check-imports.ts

# Each file in scripts/bench is one benchmark: `make bench ARGS=render`.
BENCHMARKS := $(or $(ARGS),$(basename $(notdir $(wildcard scripts/bench/*.ts))))
bench: build
	@failed=0; for name in $(BENCHMARKS); do $(BIN)/tsx scripts/bench/$$name.ts || failed=1; done; exit $$failed

dev: build
	node --import tsx scripts/dev/main.ts $(ARGS)

test-node: build
	node --import tsx testbed/real-node/main.ts $(ARGS)

dist/.built: $(INSTALLED) $(wildcard tsconfig*.json) $(wildcard scripts/*.mjs) $(shell find src)
	npm run --silent build
	@touch $@

$(INSTALLED): package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	@touch $@
