PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# A process for each core, whose matrix products then keep to one thread.
PYTEST = OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist worksteal

# .ci/install_tools puts a Rust with the other targets here, if rustup cannot add them.
CROSS = PATH="$(abspath build/rust/bin):$$PATH"
QEMU = qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu

.PHONY: build demo test test-oldest lint bench wheel c c-header web test-deployed wheel-arm test-arm backbone start face face-wild face-accurate street gender outliner papers

$(BIN)/maturin:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet maturin

$(VENV)/dev-tools: pyproject.toml | $(BIN)/maturin
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release --extras dask,label,onnx,plot,video,dev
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
	$(BIN)/pip install --quiet --constraint .venv-oldest/constraints.txt ".[dask,heic,label,onnx,plot,video,dev]"
	$(PYTEST)

lint: $(VENV)/dev-tools build
	cargo fmt --all --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --workspace --all-targets -- -D warnings
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest haarwolf._core --mypy-config-file pyproject.toml

# ONLY selects benchmarks by pytest's -k expression, and MODELS is a folder that keeps their trained models.
bench: $(VENV)/dev-tools build
	$(if $(DATA),,$(error Name the data folder: make bench DATA=FOLDER))
	$(BIN)/pytest benches --data "$(DATA)" -k "$(ONLY)" $(if $(MODELS),--models "$(MODELS)")

# The wheel is built from the source archive, so both are checked.
wheel: | $(BIN)/maturin
	rm -rf dist
	$(BIN)/maturin build --release --sdist --out dist
	$(BIN)/python .ci/check_wheel.py dist

c:
	cargo build --profile library --package haarwolf-capi
	mkdir -p build/c
	cp rust/capi/include/haarwolf.h target/library/libhaarwolf.$(if $(filter Darwin,$(shell uname)),dylib,so) build/c
	$(CC) -std=c99 -O2 -Wall -Wextra -Werror examples/c/detect.c -Ibuild/c -Lbuild/c -lhaarwolf -Wl,-rpath,'$$ORIGIN' -o build/c/detect

c-header:
	cbindgen --quiet rust/capi --output rust/capi/include/haarwolf.h $(CBINDGEN_FLAGS)

web:
	RUSTFLAGS="-C target-feature=+simd128" $(CROSS) cargo build --profile web --package haarwolf-capi \
		--no-default-features --target wasm32-unknown-unknown --target-dir target/cross
	mkdir -p build/web
	cp web/* target/cross/wasm32-unknown-unknown/web/haarwolf.wasm python/haarwolf/models/face-wild.* \
		python/haarwolf/models/outliner.* build/web

# What needs more than Rust and Python: a C compiler, valgrind, Node, Chromium and MediaMTX.
test-deployed: $(VENV)/dev-tools build c web
	$(PYTEST) tests/deployed tests/browser

wheel-arm: | $(BIN)/maturin
	$(BIN)/pip install --quiet ziglang
	$(CROSS) CARGO_ZIGBUILD_PYTHON_PATH=$(abspath $(BIN)/python) $(BIN)/maturin build --release --zig \
		--target aarch64-unknown-linux-gnu --target-dir target/cross --out build/arm

# The core's tests and the wheel's saved models, under qemu.
test-arm: wheel-arm
	$(CROSS) CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
		CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="$(QEMU)" HAARWOLF_MUTANTS=300 \
		cargo test --release --package haarwolf-core --tests --target aarch64-unknown-linux-gnu --target-dir target/cross
	QEMU="$(QEMU)" PYTHON=$(BIN)/python .ci/check_arm_wheel build/arm

# Converts the ImageNet network that classifiers and inspectors start from.
backbone: build
	$(BIN)/pip install --quiet huggingface_hub safetensors
	$(BIN)/python -m pretraining.backbone python/haarwolf/learning/backbone.npz

# Rebuilds the model that dense training starts from. A stopped run goes on where it was.
start: build
	$(BIN)/pip install --quiet huggingface_hub safetensors
	$(BIN)/python -m pretraining.start "$(DATA)" python/haarwolf/training/dense/start.npz

# Retrains the bundled face detector. The false rate keeps its XML faster in cv2 than frontalface_alt2.
face: build
	$(BIN)/haarwolf train-detector "$(DATA)/faces/boxes.csv" "$(DATA)/backgrounds" \
		--false-rate 0.43 -o python/haarwolf/models/face.npz

face-wild: build
	$(BIN)/haarwolf train-detector "$(DATA)/wild" "$(DATA)/wild/scenes.txt" \
		--kind two-step --name face --effort 8 --min-size 14 --resume -o python/haarwolf/models/face-wild.npz

face-accurate: build
	$(BIN)/python -m pretraining.face_accurate "$(DATA)" python/haarwolf/models/face-accurate.npz

street: build
	$(BIN)/python -m pretraining.street "$(DATA)" python/haarwolf/models/street.npz

gender: build
	$(BIN)/python -m pretraining.gender "$(DATA)" python/haarwolf/models/gender.npz

outliner: build
	$(BIN)/python -m pretraining.outliner "$(DATA)" python/haarwolf/models/outliner.npz

# ONLY names one experiment; LABELLED replaces DATA/gender.
papers: $(VENV)/dev-tools build
	$(if $(DATA),,$(error Name the data folder: make papers DATA=FOLDER))
	PYTHONPATH=benches $(BIN)/python -m papers "$(DATA)" $(if $(ONLY),--only $(ONLY)) $(if $(LABELLED),--labelled "$(LABELLED)")
