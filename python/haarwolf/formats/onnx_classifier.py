"""A classifier as an ONNX file with the input, first output and metadata of Ultralytics' classifiers."""

import numpy as np

from haarwolf import _core
from haarwolf.classifier import Classifier
from haarwolf.formats.onnx_graph import FIRST_OUTPUT, Graph

# A softmax this steep stands in for Hardmax, which OpenCV lacks.
_STEEP = 1e4


def write_classifier(classifier: Classifier) -> bytes:
    model, graph = classifier._parts(), Graph()
    outputs = [model.network.outputs[name] for name in ("logits", "embedding")]
    logits, embedding = (
        graph.add("Flatten", graph.channels(name, 0, output.channels))
        for name, output in zip(graph.network(model.network, graph.picture(), outputs), outputs, strict=True)
    )
    probabilities = graph.add("Softmax", graph.add("Mul", logits, [model.slope]))
    behind = graph.add("Sub", logits, graph.add("ReduceMax", logits, axes=[1]))
    is_best = graph.add("Softmax", graph.add("Mul", behind, [_STEEP]))
    # As rust/core/src/classify/unknown.rs measures it.
    centred = graph.add("Sub", embedding, model.spread.origin[None])
    activities = graph.add("Abs", graph.add("Mul", centred, model.spread.scales[None]))
    total = graph.add("Add", graph.add("ReduceSum", activities, axes=[1]), [_core.LEAST_ACTIVITY])
    roots = graph.add("Sqrt", graph.add("Div", activities, total))
    offsets = graph.add("Sub", roots, graph.add("MatMul", is_best, model.spread.means))
    whole, usual = (
        graph.add("ReduceSum", graph.add("Mul", each, each), axes=[1])
        for each in (offsets, graph.add("MatMul", offsets, model.spread.directions))
    )
    distance = graph.add("Sqrt", graph.add("Relu", graph.add("Sub", whole, usual)))
    strangeness = graph.add(
        "Mul", distance, [np.float32(classifier.unknown) / max(model.most_distance, 1e-6)]
    )
    names = dict(enumerate(map(str, classifier.classes_.tolist())))
    return graph.to_bytes(
        [classifier.size_] * 2,
        {FIRST_OUTPUT: (probabilities, [1, len(names)]), "strangeness": (strangeness, [1, 1])},
        {"description": "haarwolf classifier", "task": "classify", "stride": 1, "names": names},
    )
