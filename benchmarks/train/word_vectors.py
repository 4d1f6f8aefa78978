"""A vector for each word, so that what training learns of one word carries over to words of like meaning.

They come from sentence-transformers/all-MiniLM-L6-v2 (Apache-2.0), in the ONNX form of Xenova/all-MiniLM-L6-v2.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

from pipeline.text.words import stem

_MODEL = "Xenova/all-MiniLM-L6-v2"
_BATCH = 256


def word_vectors(words: Iterable[str]) -> dict[str, Any]:
    """By stem, for the first word that has it. They are of length 1 before their mean is taken away."""
    tokenizer = Tokenizer.from_file(hf_hub_download(_MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    encoder = InferenceSession(hf_hub_download(_MODEL, "onnx/model.onnx"))
    by_length = defaultdict(list)
    for own, word in {stem(word): word for word in reversed(list(words))}.items():
        tokens = tokenizer.encode(word).ids
        by_length[len(tokens)].append((own, tokens))
    vectors = {}
    for batch in (same[at : at + _BATCH] for same in by_length.values() for at in range(0, len(same), _BATCH)):
        ids = numpy.array([tokens for _, tokens in batch])
        given = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        for (own, _), vector in zip(batch, encoder.run(None, given)[0].mean(axis=1), strict=True):
            vectors[own] = vector / numpy.linalg.norm(vector)
    mean = numpy.mean(list(vectors.values()), axis=0)
    return {own: vector - mean for own, vector in vectors.items()}
