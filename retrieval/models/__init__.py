"""The embedding and re-ranking models, named as sentence-transformers names them."""

import shutil
from pathlib import Path

from retrieval.models.embedder import Embedder
from retrieval.models.exported import load_exported
from retrieval.models.network import Kind, ModelError, Network
from retrieval.models.reranker import CrossEncoder, Reranker

__all__ = [
    "DEFAULT_EMBEDDER",
    "DEFAULT_RERANKER",
    "MULTILINGUAL_EMBEDDER",
    "MULTILINGUAL_RERANKER",
    "Embedder",
    "ModelError",
    "Reranker",
    "load_embedder",
    "load_reranker",
]

DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-30m-english"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"

# A screening model must read the languages of the model that it stands before, so it is never assumed.
SCREENERS = {DEFAULT_RERANKER: "cross-encoder/ms-marco-TinyBERT-L2-v2"}


def load_embedder(name: str, cache_dir: Path) -> Embedder:
    """`name` is a model on the Hugging Face Hub or a folder. Raises ModelError."""
    return Embedder(name, _load_network("embedder", name, cache_dir))


def load_reranker(name: str, cache_dir: Path) -> Reranker:
    """`name` is a cross-encoder on the Hugging Face Hub or a folder. Raises ModelError."""
    judge = CrossEncoder(_load_network("reranker", name, cache_dir))
    screener = CrossEncoder(_load_network("reranker", SCREENERS[name], cache_dir)) if name in SCREENERS else None
    return Reranker(name=name, judge=judge, screener=screener)


def _load_network(kind: Kind, name: str, cache_dir: Path) -> Network:
    # Asking torch costs seconds and hundreds of megabytes, so only a machine with the driver's tools asks.
    if shutil.which("nvidia-smi"):
        from retrieval.models.stock import StockNetwork, has_gpu

        if has_gpu():
            return StockNetwork(kind, name, device="cuda")
    return load_exported(kind, name, cache_dir)
