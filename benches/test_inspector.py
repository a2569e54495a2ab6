"""The inspector on four sets of parts, and its speed beside anomalib's PatchCore, from the extra `peers`."""

import time
from functools import cache

import numpy as np
import pytest
from measure import PROGRAM, run_process
from openvino_peers import fastest, forward_passes
from PIL import Image

import haarwolf as hw
from haarwolf.media.images import as_pixels, find_images

AUROCS = {"bottle": 0.99, "toys": 0.99, "screw": 0.93, "tiles": 0.75}
# anomalib's defaults.
_PEER_SIZE, _PEER_SHARE, _PEER_BATCH = 256, 0.1, 32


@pytest.fixture(scope="module")
def inspected(data, kept):
    """inspected(name) gives the model's file, what its training used, if it ran, and the test's report."""

    @cache
    def train(name):
        path, folder = kept / f"{name}-inspector.npz", data / "classes" / name
        used = None if path.exists() else run_process([*PROGRAM, "train-inspector", folder, "-o", path])
        return path, used, hw.evaluate(hw.load(path), folder)

    return train


@pytest.mark.parametrize("name", AUROCS)
def test_faults(name, inspected, report):
    path, used, found = inspected(name)
    report("AUROC", f"{found.auroc:.3f}", f"{AUROCS[name]}", found.auroc >= AUROCS[name])
    report("at the threshold", f"{found.caught:.1%} caught, {found.false_alarms:.1%} false alarms")
    report("the file", f"{(size := path.stat().st_size / 1e6):.1f} MB", "8 MB", size < 8)
    if used:
        report("training", used)


def test_false_alarms(inspected, report):
    alarms = np.hstack([found.is_rejected[~found.is_faulty] for _, _, found in map(inspected, AUROCS)])
    report("all good test photos", f"{alarms.mean():.1%} of {len(alarms)}", "5%", alarms.mean() <= 0.05)


def test_ten_times_the_good_photos(data, tmp_path, report):
    photos, used = list(find_images(data / "classes/fairface/train")), []
    for count in 100, 1000:
        (folder := tmp_path / str(count)).mkdir()
        for path in photos[:count]:
            (folder / path.name).symlink_to(path)
        used.append(run_process([*PROGRAM, "train-inspector", folder, "-o", tmp_path / "m.npz"]))
    is_met = used[1].seconds <= 10 * used[0].seconds and used[1].megabytes <= 1500
    report("100 and 1,000 photos", f"{used[0]}; {used[1]}", "ten times the time, and 1,500 MB", is_met)


def peer_inputs(photos):
    pictures = (Image.fromarray(pixels).convert("RGB").resize([_PEER_SIZE] * 2) for pixels in photos)
    return np.array([np.asarray(each, np.float32).transpose(2, 0, 1) / 64 - 2 for each in pictures])


def test_beside_patchcore(data, race, one_thread, tmp_path, report):
    """Both start from decoded photos, and the peer's are scaled already. Its weights are random."""
    torch = pytest.importorskip("torch")
    patchcore = pytest.importorskip("anomalib.models.image.patchcore.torch_model")
    torch.set_num_threads(1)
    # A third of them, as the peer's time grows with the square of their number.
    good = [as_pixels(path) for path in list(find_images(data / "classes/bottle/train"))[::3]]
    photos = [as_pixels(path) for path in list(find_images(data / "classes/bottle/test"))[::16]]
    peer = patchcore.PatchcoreModel(["layer2", "layer3"], "resnet18", pre_trained=False).train()
    peer.feature_extractor.eval()
    batches, inputs = (
        torch.from_numpy(peer_inputs(good)).split(_PEER_BATCH),
        list(peer_inputs(photos)[:, None]),
    )

    marks = [time.perf_counter()]
    inspector = hw.train_inspector(good)
    marks.append(time.perf_counter())
    with torch.no_grad():
        for batch in batches:
            peer(batch)
        peer.subsample_embedding(_PEER_SHARE)
    ours, theirs = np.diff([*marks, time.perf_counter()])
    report("training", f"{ours:.0f} s, {theirs / ours:.1f}x PatchCore", "5x", theirs >= 5 * ours)

    torch.onnx.export(peer.eval(), torch.from_numpy(inputs[0]), tmp_path / "peer.onnx", dynamo=False)
    modes = forward_passes((tmp_path / "peer.onnx").read_bytes(), inputs)
    in_torch = torch.no_grad()(lambda: [peer(torch.from_numpy(each)) for each in inputs])
    ours, plain, *peers = race(lambda: inspector.inspect_many(photos), in_torch, *modes.values(), rounds=3)
    best, words = fastest(modes, peers, len(photos))
    report("a photo", f"{1000 * ours / len(photos):.0f} ms")
    report("PatchCore in PyTorch", f"{plain / ours:.1f}x", "5x", plain >= 5 * ours)
    report("PatchCore in OpenVINO", f"{best / ours:.1f}x ({words})")
