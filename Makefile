PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# A process for each core, whose matrix products then keep to one thread.
PYTEST = OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist worksteal

.PHONY: build demo test test-oldest lint bench wheel start face face-wild papers

$(BIN)/maturin:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet maturin

$(VENV)/dev-tools: pyproject.toml | $(BIN)/maturin
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release --extras dask,plot,video,dev
	touch $@

build: | $(BIN)/maturin
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release --quiet

demo: build
	$(BIN)/pip install --quiet scikit-image
	$(BIN)/python examples/demo.py demo

test: $(VENV)/dev-tools build
	cargo test --release --package haarwolf-core
	$(PYTEST)

# The tests again, in an environment of their own with the lowest versions that pyproject.toml allows.
test-oldest: BIN := .venv-oldest/bin
test-oldest:
	$(PYTHON) -m venv --clear .venv-oldest
	$(BIN)/python .ci/oldest_versions.py > .venv-oldest/constraints.txt
	$(BIN)/pip install --quiet --constraint .venv-oldest/constraints.txt ".[dask,heic,plot,video,dev]"
	$(PYTEST)

lint: $(VENV)/dev-tools build
	cargo fmt --all --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --workspace --all-targets -- -D warnings
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest haarwolf._core --mypy-config-file pyproject.toml

# ONLY selects benchmarks by pytest's -k expression.
bench: $(VENV)/dev-tools build
	$(if $(DATA),,$(error Name the data folder: make bench DATA=FOLDER))
	$(BIN)/pytest benches --data "$(DATA)" -k "$(ONLY)"

# The wheel is built from the source archive, so both are checked.
wheel: | $(BIN)/maturin
	rm -rf dist
	$(BIN)/maturin build --release --sdist --out dist
	$(BIN)/python .ci/check_wheel.py dist

# Rebuilds the model that dense training starts from. A stopped run goes on where it was.
start: build
	$(BIN)/pip install --quiet huggingface_hub safetensors
	$(BIN)/python -m pretraining "$(DATA)/sets/coco" python/haarwolf/training/dense/start.npz

# Retrains the bundled face detector. The false rate keeps its XML faster in cv2 than frontalface_alt2.
face: build
	$(BIN)/haarwolf train-detector "$(DATA)/faces/boxes.csv" "$(DATA)/backgrounds" \
		--false-rate 0.43 -o python/haarwolf/models/face.npz

face-wild: build
	$(BIN)/haarwolf train-detector "$(DATA)/wild" "$(DATA)/wild/scenes.txt" \
		--kind two-step --name face --effort 8 --min-size 14 --resume -o python/haarwolf/models/face-wild.npz

# ONLY names one experiment; LABELLED replaces DATA/gender.
papers: $(VENV)/dev-tools build
	$(if $(DATA),,$(error Name the data folder: make papers DATA=FOLDER))
	PYTHONPATH=benches $(BIN)/python -m papers "$(DATA)" $(if $(ONLY),--only $(ONLY)) $(if $(LABELLED),--labelled "$(LABELLED)")
