"""Writes a model as fused int8 ONNX. Runs as a child process: `python -m retrieval.models.export KIND NAME FOLDER`."""

import json
import logging
import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import cast

import onnx
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model
from tqdm import tqdm

from retrieval.models.exported import CARD_FILE, ERROR_FILE, GRAPH_FILE, TOKENIZER_FILE
from retrieval.models.network import Kind, ModelError
from retrieval.models.stock import StockNetwork

INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


def export(kind: Kind, name: str, folder: Path) -> None:
    graph_path = folder / GRAPH_FILE
    with tqdm(total=4, desc=f"Preparing {name} (first use only)", bar_format="{desc} {bar} {n}/{total}") as progress:
        network = StockNetwork(kind, name, device="cpu")
        network.tokenizer.save(str(folder / TOKENIZER_FILE))
        (folder / CARD_FILE).write_text(json.dumps(asdict(network.card)))
        progress.update()
        _trace(network, graph_path)
        progress.update()
        graph = _fuse(graph_path, network.model.transformers_model.config)
        progress.update()
        _quantize(graph, graph_path)
        progress.update()


def _trace(network: StockNetwork, path: Path) -> None:
    torch.onnx.export(
        network,
        network.tensors([network.tokenizer.encode("Any text will do.", "It only shows the way.")]),
        path,
        input_names=INPUTS,
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in INPUTS},
        opset_version=17,
        dynamo=False,
    )


def _fuse(path: Path, config: transformers.PretrainedConfig) -> onnx.ModelProto:
    options = FusionOptions("bert")
    fused = optimize_model(str(path), "bert", config.num_attention_heads, config.hidden_size, options, opt_level=0)
    fused.save_model_to_file(str(path))  # saving also declares the fused operators
    return onnx.load(path)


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
    transformers.logging.disable_progress_bar()
    try:
        export(cast(Kind, kind), name, Path(folder))
    except Exception as error:
        message = str(error) if isinstance(error, ModelError) else f"The model {name} could not be exported: {error}"
        (Path(folder) / ERROR_FILE).write_text(message, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
