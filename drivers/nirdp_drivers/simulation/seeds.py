"""Random streams that depend on names alone, so that every process draws the same values."""

import hashlib

import numpy as np


def stream(*names: str | int) -> np.random.Generator:
    digest = hashlib.sha256("\0".join(map(str, names)).encode(errors="surrogatepass")).digest()
    return np.random.default_rng(int.from_bytes(digest[:16]))
