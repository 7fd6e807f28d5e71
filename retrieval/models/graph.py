"""Rewrites of a float32 ONNX graph that leave its output as it is, and make its int8 form faster or truer."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.onnx_model_bert import BertOnnxModel

from retrieval.models.exported import Feed

OUTLIER_RATIO = 4


def evaluate(model: onnx.ModelProto, feeds: Sequence[Feed], tensors: Sequence[str] = ()) -> list[list[NDArray]]:
    """For each feed, the values of the named inner tensors, or else the model's outputs."""
    probe = deepcopy(model)
    probe.graph.output.extend(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in tensors)
    session = onnxruntime.InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    names = [graph_input.name for graph_input in session.get_inputs()]
    return [session.run(list(tensors) or None, {name: feed[name] for name in names}) for feed in feeds]


def fuse_operators(model: onnx.ModelProto, *, heads: int, width: int) -> None:
    options = FusionOptions("bert")
    options.disable_attention_mask()  # inputs are never padded
    options.enable_skip_layer_norm = False  # on a CPU it takes six times as long as the two operators it replaces
    fuser = BertOnnxModel(model, heads, width)
    fuser.optimize(options)
    fuser.topological_sort()
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def finish_first_token_only(model: onnx.ModelProto) -> None:
    """Drop all other tokens after the last attention. Right only for a model that pools its first token."""
    graph = model.graph
    for attention in [node for node in graph.node if node.op_type == "Attention"][-1:]:
        graph.initializer.append(numpy_helper.from_array(np.array([0]), "first_token"))
        for node in list(graph.node):
            for slot, tensor in enumerate(node.input):
                if node is not attention and tensor in (attention.input[0], attention.output[0]):
                    _feed_through(graph, node, slot, "Gather", "first_token", axis=1)


def smooth_outliers(model: onnx.ModelProto, feeds: Sequence[Feed]) -> None:
    """Move part of the size of huge activations into the weights that they meet (SmoothQuant).

    A few channels run a hundred times above the rest and would take up the whole int8 range. They are the same
    channels for every text, so a few samples find them.
    """
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    products = [node for node in graph.node if node.op_type == "MatMul" and node.input[1] in weights]
    products = [node for node in products if sum(node.input[1] in other.input for other in products) == 1]
    tensors = list(dict.fromkeys(node.input[0] for node in products))
    samples = dict(zip(tensors, zip(*evaluate(model, feeds, tensors), strict=True), strict=False))
    for node in products:
        peaks = np.abs(np.vstack([sample.reshape(-1, sample.shape[-1]) for sample in samples[node.input[0]]])).max(0)
        excess = peaks / max(np.quantile(peaks, 0.9), 1e-6)
        if excess.max() > OUTLIER_RATIO:
            scales = np.sqrt(np.maximum(excess, 1)).astype(np.float32)
            weight = weights[node.input[1]]
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight) * scales[:, None], weight.name))
            graph.initializer.append(numpy_helper.from_array(1 / scales, f"{node.name}/scales"))
            _feed_through(graph, node, 0, "Mul", f"{node.name}/scales")


def _feed_through(
    graph: onnx.GraphProto, node: onnx.NodeProto, slot: int, operator: str, operand: str, **attributes: int
) -> None:
    """Pass one input of `node` through a new operator."""
    name = f"{node.name}/{operator}{slot}"
    added = helper.make_node(operator, [node.input[slot], operand], [name], name, None, None, None, **attributes)
    node.input[slot] = name
    graph.node.insert(list(graph.node).index(node), added)
