KUBEGRAFT := node dist/cli/main.js
BIN := node_modules/.bin
INSTALLED := node_modules/.package-lock.json

.PHONY: update render check diff build test lint bench

# ARGS reaches the command: `make update ARGS=--locked`, `make test ARGS=test/patch`.
update render check: build
	$(KUBEGRAFT) $@ $(ARGS)

diff:
	git diff HEAD -- kubegraft.lock patches rendered

build: dist/.built

test: build
	$(BIN)/vitest run $(ARGS)

lint: $(INSTALLED)
	$(BIN)/biome check --error-on-warnings
	$(BIN)/tsc --noEmit

bench: build
	$(BIN)/tsx scripts/bench/drift.ts
	$(BIN)/tsx scripts/bench/merge.ts

dist/.built: $(INSTALLED) tsconfig.json scripts/build.mjs $(shell find src)
	npm run --silent build
	@touch $@

$(INSTALLED): package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	@touch $@
