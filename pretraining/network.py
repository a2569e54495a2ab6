"""The dense detector's layers: an ImageNet classifier's, with a new neck and head on them."""

from dataclasses import replace

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import haarwolf as hw
from haarwolf import _core
from haarwolf.detection.dense import CELLS, FEATURES, DenseModel, Sizing
from haarwolf.network import Layer, Network, Operation, Output
from pretraining.builder import BRANCH_GAIN, Builder, operation_of

CLASSIFIER = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
_IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406])
_IMAGENET_SPREAD = 255 * np.array([0.229, 0.224, 0.225])
_EPSILON = 1e-5
_INVERTED_BLOCKS = 6
_HEAD = 128
_OUTPUTS = 32


def untrained_detector() -> hw.Detector:
    builder = Builder()
    features = add_classifier(builder)[:3]
    del builder.layers[features[-1] :]
    backbone = len(builder.layers)
    outputs = _add_head(builder, _add_neck(builder, *features))
    network = Network(tuple(builder.layers), outputs, backbone)
    return hw.Detector(DenseModel.new(network.to_arrays(), [""], [], Sizing(256, 1, (8, 256))).arrays)


def add_classifier(builder: Builder) -> list[int]:
    """MobileNetV4 up to its pooling. Gives its maps at strides 8, 16 and 32, and the last, wide one."""
    tensors = load_file(hf_hub_download(CLASSIFIER, "model.safetensors"))

    def add(convolution: str, norm: str, stride: int, has_relu: bool, added: int | None = None) -> None:
        gain, bias, mean, variance = (
            tensors[f"{norm}.{name}"].astype(float)
            for name in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + _EPSILON)
        weights = tensors[f"{convolution}.weight"].transpose(2, 3, 1, 0) * scale
        deviations = np.abs(scale) * np.sqrt(variance)
        links = len(builder.layers), operation_of(weights), stride, has_relu, added
        builder.add(Layer(*links, weights, bias - mean * scale, bias, deviations))

    add("conv_stem", "bn1", 2, True)
    stem = builder.layers[0]
    shift = np.einsum("yxio,i->o", stem.weights, (_core.INPUT_CENTRE - _IMAGENET_MEAN) / _IMAGENET_SPREAD)
    weights = stem.weights * (_core.INPUT_SPREAD / _IMAGENET_SPREAD)[:, None]
    weights = np.pad(weights, [(0, 0), (0, 0), (0, 1), (0, 0)])
    builder.layers[0] = replace(stem, weights=weights, biases=stem.biases + shift)
    for block, stride in (("0.0", 2), ("0.1", 1), ("1.0", 2), ("1.1", 1)):
        add(f"blocks.{block}.conv", f"blocks.{block}.bn1", stride, True)
    features = [len(builder.layers)]
    for stage in (2, 3):
        for index in range(_INVERTED_BLOCKS):
            source = len(builder.layers)
            for part, has_relu in (
                ("dw_start", False),
                ("pw_exp", True),
                ("dw_mid", True),
                ("pw_proj", False),
            ):
                name = f"blocks.{stage}.{index}.{part}"
                if f"{name}.conv.weight" in tensors:
                    stride = 2 if (index, part) == (0, "dw_mid") else 1
                    added = source if index and part == "pw_proj" else None
                    add(f"{name}.conv", f"{name}.bn", stride, has_relu, added)
        features.append(len(builder.layers))
    add("blocks.4.0.conv", "blocks.4.0.bn1", 1, True)
    _equalise(builder.layers)
    return [*features, len(builder.layers)]


def _equalise(layers: list[Layer]) -> None:
    """Rescales every channel to a spread near 1, without changing what the network computes.

    That is what lets all maps share one format of 16 bits. Maps that are added must share their units.
    """
    streams = list(range(len(layers) + 1))
    for number, layer in enumerate(layers, 1):
        streams[number] = number if layer.added is None else streams[layer.added]
    units = {0: np.ones(layers[0].weights.shape[2])}
    for stream in sorted(set(streams[1:])):
        members = [layer for layer, own in zip(layers, streams[1:], strict=True) if own == stream]
        unit = np.sqrt(sum(np.square(each.deviations) + np.square(each.means / 4) for each in members))
        units[stream] = np.maximum(unit, 1e-2 * np.median(unit))
    for index, layer in enumerate(layers):
        before, after = units[streams[layer.input]], units[streams[index + 1]]
        before = before if layer.operation is Operation.DEPTHWISE else before[:, None]
        layers[index] = replace(
            layer,
            weights=layer.weights * before / after,
            biases=layer.biases / after,
            means=layer.means / after,
            deviations=layer.deviations / after,
        )


def _add_neck(builder: Builder, fine: int, middle: int, coarse: int) -> list[int]:
    """A path from the coarse map to the fine one, and another back."""
    middle = builder.block(builder.mix(middle, 96, added=builder.mix(coarse, 96)), 192)
    fine = builder.block(builder.mix(fine, 64, added=builder.mix(middle, 64)), 128)
    middle = builder.block(builder.mix(builder.spread(fine, 3, 2), 96, added=middle, gain=BRANCH_GAIN), 192)
    coarse = builder.block(
        builder.mix(builder.spread(middle, 3, 2), 128, added=coarse, gain=BRANCH_GAIN), 256
    )
    return [builder.block(fine, 128), middle, coarse]


def _add_head(builder: Builder, levels: list[int]) -> dict[str, Output]:
    """Every level ends in the same weights, which at first find nothing."""
    hidden = [builder.mix(builder.spread(level, 3), _HEAD, relu=True) for level in levels]
    biases = np.zeros(_OUTPUTS)
    biases[0] = -4.5
    weights, outputs = np.zeros((1, 1, _HEAD, _OUTPUTS)), dict[str, Output]()
    for index, source in enumerate(hidden):
        links = source, Operation.CONVOLUTION, 1, False, None
        cells = builder.add(Layer(*links, weights, biases, biases, np.ones(_OUTPUTS)))
        # The quality, four edges and one class.
        outputs |= {f"{CELLS}{index}": Output(cells, 6), f"{FEATURES}{index}": Output(source, _HEAD)}
    return outputs
