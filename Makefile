PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip
VLLM := $(shell sed -n 's/^vllm = \["\(.*\)"\]/\1/p' pyproject.toml)
# A third of the dependencies' source, which needn't be compiled ahead.
UNUSED := /tests/|/transformers/models/(?!__init__|auto|albert|bert/|gpt2|llama/|roberta/|t5/)

.PHONY: run test lint install

# Training goes on without spaCy's pipeline, if that can't be had.
run: .venv/.installed
	-@$(MAKE) --silent .venv/.spacy
	$(BIN)/python -m orchestration.react_run $(if $(findstring --cluster,$(ARGS)),,--local) $(ARGS)

test: install lint .tools/$(subst ==,-,$(VLLM)).fetched .tools/llama .tools/minio
	@$(BIN)/python -m compileall -qq actors core mithridate orchestration  # tests start many processes
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed .venv/.spacy

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) install --constraint constraints.txt --editable '.[dev]' --no-compile
	@$(BIN)/python -m compileall -qq -j 0 -x '$(UNUSED)' .venv/lib || true  # on every core; pip uses one
	touch $@

# spaCy's English pipeline, which D3M needs, isn't on PyPI.
.venv/.spacy: | .venv/.installed
	if command -v micromamba && micromamba create --yes --quiet --prefix "$(CURDIR)/.tools/spacy" \
			-c conda-forge --no-deps 'spacy-model-en_core_web_sm=3.8'; then \
		cp -R $$(find .tools/spacy -name 'en_core_web_sm*' -prune -type d) \
			"$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"; \
	else \
		$(BIN)/python -m spacy download en_core_web_sm; \
	fi
	touch $@

# Tests read vLLM's source from its wheel, which can't run without a GPU.
.tools/vllm-%.fetched: | .venv/.installed
	rm -f .tools/vllm-*
	$(PIP) download --no-deps --platform manylinux_2_28_x86_64 --dest .tools '$(VLLM)'
	touch $@

# A real OpenAI-compatible server, and a real S3. Without them, their tests are skipped.
.tools/llama: PACKAGE = llama.cpp=*=cpu*
.tools/minio: PACKAGE = minio-server
.tools/minio: | .tools/llama
.tools/llama .tools/minio:
	if command -v micromamba; then \
		micromamba create --yes --quiet --prefix "$(CURDIR)/$@" -c conda-forge '$(PACKAGE)'; \
	fi
