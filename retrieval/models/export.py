"""Writes a model as fused int8 ONNX. Runs as a child process: `python -m retrieval.models.export KIND NAME FOLDER`."""

import json
import logging
import sys
import warnings
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import onnx
import onnxruntime
import torch
import transformers
from numpy.typing import NDArray
from onnxruntime.quantization import QuantType, quantize_dynamic
from tokenizers import Encoding
from tqdm import tqdm

from retrieval.models.exported import CARD_FILE, ERROR_FILE, GRAPH_FILE, TOKENIZER_FILE, Feed, feed
from retrieval.models.graph import evaluate, finish_first_token_only, fuse_operators, smooth_outliers
from retrieval.models.network import Kind, ModelError
from retrieval.models.stock import StockNetwork

SAMPLES = [
    ("How do I reset my password?", "Choose Forgot password on the sign-in page."),
    (
        "refund",
        'Refunds > Annual plans\nYou can cancel within 30 days of purchase. Open Settings and select "Cancel plan" '
        "(error E4012: see https://example.com/help).\n\n1. Sign in.\n2. Run `setup.exe --repair`; it's done!",
    ),
]


def export(kind: Kind, name: str, folder: Path) -> None:
    path = folder / GRAPH_FILE
    with tqdm(total=6, desc=f"Preparing {name} (first use only)", bar_format="{desc} {bar} {n}/{total}") as progress:
        network = StockNetwork(kind, name, device="cpu")
        network.tokenizer.save(str(folder / TOKENIZER_FILE))
        (folder / CARD_FILE).write_text(json.dumps(asdict(network.card)))
        progress.update()

        samples = network.tokenizer.encode_batch(SAMPLES if kind == "reranker" else [" ".join(s) for s in SAMPLES])
        feeds, expected = [feed(sample) for sample in samples], network.run(samples, urgent=True)
        graph = _trace(network, samples[0], path)
        if not _agrees(graph, feeds, expected):
            raise ModelError(f"The model {name} cannot run on a CPU here: its ONNX form gives other results.")
        progress.update()

        config = cast(transformers.PreTrainedModel, network.model.transformers_model).config
        rewrites: list[Callable[[onnx.ModelProto], None]] = [
            partial(fuse_operators, heads=config.num_attention_heads, width=config.hidden_size),
            partial(smooth_outliers, feeds=feeds),
            finish_first_token_only,
        ]
        for rewrite in rewrites:  # not every rewrite suits every architecture, and the output tells
            candidate = deepcopy(graph)
            rewrite(candidate)
            if _agrees(candidate, feeds, expected):
                graph = candidate
            progress.update()

        _quantize(graph, path)
        progress.update()


def _trace(network: StockNetwork, sample: Encoding, path: Path) -> onnx.ModelProto:
    names = list(feed(sample))
    torch.onnx.export(
        network,
        network.tensors([sample]),
        path,
        input_names=names,
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in names},
        opset_version=17,
        dynamo=False,
    )
    return onnx.load(path)


def _agrees(graph: onnx.ModelProto, feeds: Sequence[Feed], expected: NDArray[np.float32]) -> bool:
    try:
        return np.allclose(np.vstack([outputs[0] for outputs in evaluate(graph, feeds)]), expected, atol=2e-3)
    except Exception:  # ONNX Runtime's errors share no narrower class
        return False


def _quantize(graph: onnx.ModelProto, path: Path) -> None:
    quantize_dynamic(
        graph,
        path,
        per_channel=True,
        reduce_range=True,  # full 8-bit sums saturate on x86 processors without VNNI
        weight_type=QuantType.QInt8,
        op_types_to_quantize=["MatMul", "Attention"],
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def main(kind: str, name: str, folder: str) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    onnxruntime.set_default_logger_severity(4)
    transformers.logging.disable_progress_bar()
    try:
        export(cast(Kind, kind), name, Path(folder))
    except Exception as error:
        message = str(error) if isinstance(error, ModelError) else f"The model {name} could not be exported: {error}"
        (Path(folder) / ERROR_FILE).write_text(message, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
