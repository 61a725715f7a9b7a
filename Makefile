PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: install demo test docs bench

install: $(READY)

# TORCH_INDEX=URL takes torch from there, for another CUDA version than the usual one.
$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "clozeprobe needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX),$(BIN)/python -m pip install --quiet --constraint constraints.txt --no-deps torch --index-url $(TORCH_INDEX))
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# The pro-drop classifier, Lopez's zero-shot scores, and ITCT on the artificial languages; then all three side by side.
demo: install
	$(BIN)/python train.py --models google-bert/bert-base-multilingual-cased --out runs/demo/classifier --overwrite
	$(BIN)/python evaluate.py --models google-bert/bert-base-cased google-bert/bert-base-multilingual-cased --methods sampled --limit 50 --out runs/demo/zero-shot --overwrite
	$(BIN)/python evaluate.py --config recursion --corpus.size 30 --max-positions 4 --out runs/demo/artificial --overwrite
	$(BIN)/clozeprobe report runs/demo/classifier runs/demo/zero-shot runs/demo/artificial --out runs/demo --overwrite

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist worksteal

docs: install
	$(BIN)/python docs/generate.py

# Each rival has an environment of its own: minicons needs transformers 4.
.venv-%/ready: benchmarks/%-requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

TREEBANK ?= UD_Spanish-GSD
# The folder of BLiMP's .jsonl files, as its repository has them.
BLIMP ?= blimp/data

bench: install .venv-minicons/ready .venv-lm-eval/ready
	$(BIN)/python -m benchmarks.scoring --data $(TREEBANK)
	$(BIN)/python -m benchmarks.causal --blimp $(BLIMP)
	$(BIN)/python -m benchmarks.lm_eval_harness --blimp $(BLIMP)
	$(BIN)/python -m benchmarks.translation
	$(BIN)/python -m benchmarks.writing
	$(BIN)/python -m benchmarks.edits --data $(TREEBANK)
	$(BIN)/python -m benchmarks.training --data $(TREEBANK)
	$(BIN)/python -m benchmarks.lora --data $(TREEBANK)
	$(BIN)/python -m benchmarks.plain_trainer --data $(TREEBANK)
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.waiting
	$(BIN)/python -m benchmarks.growth --data $(TREEBANK)
