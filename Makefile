PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip
VLLM := $(shell sed -n 's/^vllm = \["\(.*\)"\]/\1/p' pyproject.toml)

.PHONY: run test lint

run: .venv/.installed
	$(BIN)/python -m orchestration.react_run $(ARGS)

test: lint .tools/$(subst ==,-,$(VLLM)).fetched .tools/llama
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) install --constraint constraints.txt --editable '.[dev]'
	touch $@

# Tests read vLLM's source from its wheel, which can't run without a GPU.
.tools/vllm-%.fetched: | .venv/.installed
	rm -f .tools/vllm-*
	$(PIP) download --no-deps --platform manylinux_2_28_x86_64 --dest .tools '$(VLLM)'
	touch $@

# A real OpenAI-compatible server. Without one, its tests are skipped.
.tools/llama:
	if command -v micromamba; then \
		micromamba create --yes --quiet --prefix "$(CURDIR)/$@" -c conda-forge 'llama.cpp=*=cpu*'; \
	fi
