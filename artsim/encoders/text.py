"""Embed text in the space of CLIP's image embeddings."""

import threading
from collections.abc import Sequence
from functools import cache

import numpy as np
from tokenizers import Tokenizer

from artsim.encoders.graphs import get_cached_graph
from artsim.runtime.openvino import get_core, ov

_INFERENCE_LOCK = threading.Lock()


def encode_texts(texts: Sequence[str]) -> np.ndarray:
    """Return (n, 512) unit vectors. CLIP reads English, truncated to 77 tokens (about 50 words)."""
    with _INFERENCE_LOCK:
        tokenizer, model = _load_text_encoder()
        valid_texts = [
            text.encode(errors="replace").decode() for text in texts
        ]  # no lone surrogates
        return np.asarray(
            model(np.array([row.ids for row in tokenizer.encode_batch(valid_texts)]))[0]
        )


@cache
def _load_text_encoder() -> tuple[Tokenizer, "ov.CompiledModel"]:
    """Compile for the CPU in float32, which is fast enough for single queries on any machine."""
    graph = get_cached_graph("text", "clip", _export_graph)
    tokenizer = Tokenizer.from_str(graph.get_rt_info("tokenizer").astype(str))
    settings = {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    return tokenizer, get_core().compile_model(graph, "CPU", settings)


def _export_graph() -> ov.Model:
    """Embed the tokenizer in the graph, since importing open_clip's would import torch."""
    import open_clip
    import torch
    from transformers import CLIPTokenizer

    from artsim.encoders.networks import ClipTextEncoder

    clip_tokenizer = open_clip.SimpleTokenizer()
    start, end = (
        clip_tokenizer.decoder[id]
        for id in (clip_tokenizer.sot_token_id, clip_tokenizer.eot_token_id)
    )
    special_tokens = {"bos_token": start, "eos_token": end, "unk_token": end, "pad_token": end}
    wrapper = CLIPTokenizer(
        vocab=clip_tokenizer.encoder, merges=list(clip_tokenizer.bpe_ranks), **special_tokens
    )
    tokenizer = wrapper.backend_tokenizer
    tokenizer.enable_truncation(clip_tokenizer.context_length)
    tokenizer.enable_padding()  # with 0, to the longest text in the batch
    example = torch.ones(2, 9, dtype=torch.int64)
    graph = ov.convert_model(
        ClipTextEncoder(), example_input=example, input=[([-1, -1], ov.Type.i64)]
    )
    graph.set_rt_info(tokenizer.to_str(), "tokenizer")
    return graph
