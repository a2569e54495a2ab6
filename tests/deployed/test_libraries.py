"""The C library and the WebAssembly module, as `make c web` builds them, against the Python package."""

import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from chromium import new_page, static_site
from clips import portrait
from PIL import Image
from playwright.sync_api import expect
from saved_answers import ANSWERS, INSPECTOR, MODELS, NETWORK_CLASSIFIER

import haarwolf as hw
from haarwolf.media.images import as_pixels

pytestmark = pytest.mark.usefixtures("in_empty_folder")
HERE = Path(__file__).parent
ROOT = HERE.parents[1]
C, WEB = ROOT / "build/c", ROOT / "build/web"
BUNDLED = [ROOT / f"python/haarwolf/models/{name}.npz" for name in ("face", "face-wild", "face-accurate")]
CASES = [(path, "faces") for path in (*BUNDLED, MODELS / "cascade-lbp-v1.npz")]
CASES += [(path, "drawn") for path in sorted(MODELS.glob("detector-*.npz"))]
CASES += [
    (MODELS / f"detector-dense-v{version}.npz", f"trays-{each}")
    for version in (4, 5)
    for each in ("far", "near", "surroundings")
]
each_case = pytest.mark.parametrize(
    ("model", "picture"), CASES, ids=[f"{path.stem}-{picture}" for path, picture in CASES]
)

VALGRIND = ["valgrind", "--quiet", "--error-exitcode=9", "--fair-sched=yes"]
VALGRIND += ["--leak-check=full", "--errors-for-leak-kinds=definite,indirect"]
IN_NODE = """
import { readFileSync } from "node:fs";
const [module, model, width, height, given] = process.argv.slice(1);
const loaded = await (await import(module)).load(readFileSync(model));
const image = { data: readFileSync("picture.rgba"), width: +width, height: +height };
const listed = (_, own) => (ArrayBuffer.isView(own) ? [...own] : own);
const boxes = JSON.parse(given);
console.log(JSON.stringify(boxes ? loaded.outline(image, boxes) : loaded[loaded.task](image), listed));
"""


def output(*command):
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout


def compiled(source, header_folder):
    output(
        "cc", HERE / source, f"-I{header_folder}", f"-L{C}", "-lhaarwolf", f"-Wl,-rpath,{C}", "-o", "program"
    )
    return "./program"


def in_node(model, image, boxes=None):
    Path("picture.rgba").write_bytes(image.convert("RGBA").tobytes())
    module = (WEB / "haarwolf.js").as_uri()
    return json.loads(
        output("node", "--input-type=module", "-e", IN_NODE, module, model, *image.size, json.dumps(boxes))
    )


def in_c(model, image):
    Path("picture.rgb").write_bytes(image.tobytes())
    printed = output(*VALGRIND, compiled("whole_image.c", C), model, "picture.rgb", *image.size)
    return np.array(printed.split(), float)


def in_python(model, picture):
    image = Image.fromarray(as_pixels(ANSWERS / f"{picture}.png")).convert("RGB")
    found = hw.load(model).detect(np.asarray(image))
    assert len(found) or model not in BUNDLED
    return image, found, np.take(found.classes, found.class_ids).tolist()


@each_case
def test_c_finds_python_s_boxes(model, picture):
    image, found, labels = in_python(model, picture)
    image.save("picture.ppm")
    expected = [
        f"{' '.join(map(str, box))} {score:.3f} {label}"
        for box, score, label in zip(found.boxes, found.scores, labels, strict=True)
    ]
    assert output(C / "detect", model, "picture.ppm").splitlines() == expected


@pytest.mark.parametrize(
    ("model", "picture"), [(BUNDLED[1], "faces"), (MODELS / "detector-dense-v3.npz", "drawn")]
)
def test_a_program_compiled_against_the_first_header_still_runs(model, picture):
    image, _, _ = in_python(model, picture)
    Path("picture.rgb").write_bytes(image.tobytes())
    program = compiled("first_header/program.c", HERE / "first_header")
    printed = np.loadtxt(output(program, model, "picture.rgb", *image.size).splitlines())
    found = hw.load(model).detect(image, min_score=-1, min_size=30, max_size=70)
    assert len(found) > 1
    points = [] if found.landmarks is None else [found.landmarks.reshape(len(found), -1)]
    np.testing.assert_allclose(
        printed, np.column_stack([found.boxes, found.scores, found.class_ids, *points])
    )


@pytest.mark.parametrize("model", BUNDLED, ids=lambda path: path.stem)
def test_c_takes_every_layout_and_survives_misuse_under_valgrind(model):
    Path("picture.rgb").write_bytes(portrait().tobytes())
    program = compiled("misuse.c", C)
    output(*VALGRIND, program, model, "picture.rgb")


@each_case
def test_webassembly_finds_python_s_boxes(model, picture):
    image, expected, labels = in_python(model, picture)
    found = in_node(model, image)
    assert [[own[key] for key in ("x", "y", "width", "height")] for own in found] == expected.boxes.tolist()
    assert [own["label"] for own in found] == labels
    np.testing.assert_allclose([own["score"] for own in found], expected.scores, rtol=1e-5)
    np.testing.assert_allclose(np.reshape([own["xyxy"] for own in found], (-1, 4)), expected.xyxy, atol=1e-3)
    if expected.landmarks is not None and found:
        np.testing.assert_allclose([own["landmarks"] for own in found], expected.landmarks, atol=1e-3)


@pytest.mark.parametrize(("picture", "is_known"), [("part-good", True), ("faces", False)])
def test_both_classify_as_python_does(picture, is_known):
    image, model = Image.open(ANSWERS / f"{picture}.png").convert("RGB"), hw.load(NETWORK_CLASSIFIER)
    (label,), (confidence,) = model.classify([image])
    probabilities = model.predict_proba([image])[0]
    assert bool(label) == is_known
    np.testing.assert_allclose(
        in_c(NETWORK_CLASSIFIER, image), [probabilities.argmax(), is_known, *probabilities], rtol=1e-6
    )
    answer = in_node(NETWORK_CLASSIFIER, image)
    assert (answer["label"], answer["confidence"]) == (label, pytest.approx(confidence))
    np.testing.assert_allclose(answer["probabilities"], probabilities, rtol=1e-6)


@pytest.mark.parametrize("verdict", ["good", "bad"])
def test_both_inspect_as_python_does(verdict):
    image = Image.open(ANSWERS / f"part-{verdict}.png")
    result = hw.load(INSPECTOR).inspect(image)
    grid, answer = result._patch_scores, in_node(INSPECTOR, image)
    assert result.verdict == verdict
    expected = [result.score, result.is_good, *grid.shape[::-1], *grid.ravel()]
    np.testing.assert_allclose(in_c(INSPECTOR, image), expected, rtol=1e-6)
    data, width, height = answer["heatmap"].values()
    np.testing.assert_allclose([answer["score"], answer["isGood"], width, height, *data], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("detector", "outliner", "picture"),
    [(BUNDLED[1], WEB / "outliner.npz", "faces"), (*[MODELS / "outlining-detector-v5.npz"] * 2, "leaves")],
    ids=["bundled", "its own"],
)
def test_both_outline_as_python_does(detector, outliner, picture):
    image = Image.open(ANSWERS / f"{picture}.png").convert("RGB")
    expected = np.vstack(hw.load(detector).detect(image, outlines=True).outlines)
    Path("picture.rgb").write_bytes(image.tobytes())
    printed = output(*VALGRIND, compiled("outline.c", C), detector, outliner, "picture.rgb", *image.size)
    np.testing.assert_allclose(np.array(printed.split(), float), expected.ravel(), atol=1e-4)
    np.testing.assert_allclose(
        np.vstack(in_node(outliner, image, in_node(detector, image))), expected, atol=1e-4
    )


def test_both_are_small():
    assert len(gzip.compress((WEB / "haarwolf.wasm").read_bytes())) < 300_000
    assert next(C.glob("libhaarwolf.*")).stat().st_size < 2_000_000


def test_the_page_runs_on_a_photo_another_model_and_the_camera():
    Image.fromarray(portrait()).save("photo.png")
    Path("broken.npz").write_bytes(b"PK")
    with static_site(WEB) as address, new_page() as page:
        page.goto(address)
        expect(page.locator("#model-name")).to_have_text("face-wild finds: face", timeout=30_000)
        page.locator("#photo").set_input_files("photo.png")
        expect(page.locator("#status")).to_contain_text("1 found in 256x256")
        boxed = page.locator("canvas").screenshot()
        page.locator("#status").evaluate("status => status.textContent = ''")
        page.locator("#outlines").check()
        expect(page.locator("#status")).to_contain_text("1 found")
        assert page.locator("canvas").screenshot() != boxed
        page.locator("#model").set_input_files("broken.npz")
        expect(page.locator("#status")).to_contain_text("damaged")
        page.locator("#photo").set_input_files(ANSWERS / "part-bad.png")
        for model, answer in (INSPECTOR, "A bad part"), (NETWORK_CLASSIFIER, "Nothing known"):
            page.locator("#model").set_input_files(model)
            expect(page.locator("#status")).to_contain_text(answer)
        page.locator("#photo").set_input_files(ANSWERS / "part-good.png")
        expect(page.locator("#status")).to_contain_text("plate (")
        page.locator("#model").set_input_files(MODELS / "detector-dense-v3.npz")
        expect(page.locator("#model-name")).to_contain_text("green, red")
        page.locator("#camera").click()
        expect(page.locator("#status")).to_contain_text("in 640x480", timeout=30_000)


def test_the_manual_s_example_runs():
    (example,) = re.findall(
        r"```js\n(.*?)```", (ROOT / "docs/deploying.md").read_text(encoding="utf-8"), re.DOTALL
    )
    shutil.copytree(WEB, "site")
    shutil.copy(BUNDLED[1], "site/mine.npz")
    Image.fromarray(portrait()).save("site/photo.png")
    draw = 'const context = new OffscreenCanvas(256, 256).getContext("2d"), photo = new Image(); photo.src = "photo.png"; await photo.decode(); context.drawImage(photo, 0, 0);'  # noqa: E501
    Path("site/example.html").write_text(
        f'<link rel="icon" href="data:,"><script type="module">{draw}\n{example}</script>'
    )
    with static_site("site") as address, new_page() as page:
        with page.expect_console_message() as message:
            page.goto(f"{address}example.html")
        assert message.value.text.startswith("face")
