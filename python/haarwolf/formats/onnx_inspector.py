"""An inspector as an ONNX file, for photos of the shape that it was trained on."""

from functools import reduce

import numpy as np

from haarwolf import _core
from haarwolf.formats.onnx_graph import INPUT, Graph
from haarwolf.inspection.inspector import Inspector, Pass

_LUMA = (0.299, 0.587, 0.114)
_BINOMIAL = np.outer([1, 2, 1], [1, 2, 1])[None, None] / 16
# A runtime holds every patch's product with so many remembered ones at a time.
_BLOCK = 1024


def write_inspector(inspector: Inspector) -> bytes:
    """It follows ``rust/core/src/inspect``, in floats."""
    (network, (fine, coarse), brightness), graph = inspector._parts(), Graph()
    output = network.outputs["patches"]
    picture = graph.picture(_evened(graph, brightness) if brightness else INPUT)
    small = graph.resized(
        graph.add("AveragePool", picture, kernel_shape=[3, 3], strides=[3, 3]), 3, coarse.size
    )
    fine_map, coarse_map = (
        _scores(graph, graph.network(network, shown, [output])[0], own)
        for shown, own in ((picture, fine), (small, coarse))
    )
    width, height = (side // network.stride(output.map) for side in fine.size)
    heatmap = graph.add("Max", fine_map, graph.resized(coarse_map, 1, (width, height)))
    score = graph.add("Flatten", graph.add("GlobalMaxPool", heatmap))
    return graph.to_bytes(
        list(fine.size[::-1]),
        {"score": (score, [1, 1]), "heatmap": (heatmap, [1, 1, height, width])},
        {"description": "haarwolf inspector", "task": "inspect"},
    )


def _evened(graph: Graph, brightness: float) -> str:
    weights = np.reshape(_LUMA, (1, 3, 1, 1)) * 255 / brightness
    share = graph.add("Conv", graph.add("GlobalAveragePool", INPUT), weights, kernel_shape=[1, 1])
    gain = graph.add("Reciprocal", graph.add("Clip", share, 1 / _core.MOST_GAIN, _core.MOST_GAIN))
    return graph.add("Clip", graph.add("Mul", INPUT, gain), 0.0, 1.0)


def _scores(graph: Graph, patches: str, own: Pass) -> str:
    # The squared distance between a and b is a² - (2ab - b²).
    blocks = np.split(own.memory, range(_BLOCK, len(own.memory), _BLOCK))
    sums = (
        graph.add(
            "Conv", patches, 2 * block[..., None, None], -np.square(block).sum(axis=1), kernel_shape=[1, 1]
        )
        for block in blocks
    )
    best = reduce(
        lambda *pair: graph.add("Max", *pair), (graph.add("ReduceMax", each, axes=[1]) for each in sums)
    )
    squares = graph.add("ReduceSum", graph.add("Mul", patches, patches), axes=[1])
    distances = graph.add("Sqrt", graph.add("Relu", graph.add("Sub", squares, best)))
    padded = graph.add("Pad", distances, [0, 0, 1, 1] * 2, mode="edge")
    return graph.add("Conv", padded, _BINOMIAL / own.most_distance, kernel_shape=[3, 3])
