"""A generated lexicon, and what a skilled user would write to learn it with Numba, SciPy and NumPy."""

import os
from pathlib import Path
from typing import Any

# Some hosts pin OpenBLAS to an older, slower kernel. The peers get their fastest one.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numba
import numpy as np
import pandas as pd
import scipy.linalg
import scipy.sparse

# Each list runs from the commonest to the rarest.
ONSETS = (
    "- s t c r p d m l b n f h g v w st pr tr ch sh br k j cr gr pl sp cl th fl bl fr qu y z dr sc sl wh str"
)
VOWELS = "e a i o u ea y ou ee oo ai io ie ia oa au oi"
CODAS = "- - - n r l s t m nt c d ng p st nd ck x ss rt ll g b f ct sh mp rd th k rn ft lt w z"
ENDINGS = ["", "", "", "s", "ed", "ing", "er", "ly", "ion", "able"]


def write(folder: Path, count: int, dimensions: int = 300) -> None:
    """Writes `words.csv`, with words of one to three syllables, and their random `vectors.txt`."""
    rng = np.random.default_rng(1)

    def draw(parts: str, size: int) -> Any:
        choices = [part.strip("-") for part in parts.split()]
        chances = 1 / np.arange(2, len(choices) + 2)
        return rng.choice(np.array(choices, object), size, p=chances / chances.sum())

    size = 2 * count
    syllables = [draw(ONSETS, size) + draw(VOWELS, size) + draw(CODAS, size) for _ in range(3)]
    stems = syllables[0] + syllables[1] * (rng.random(size) < 0.8) + syllables[2] * (rng.random(size) < 0.2)
    words = list(dict.fromkeys(stems + rng.choice(np.array(ENDINGS, object), size)))[:count]
    (folder / "words.csv").write_text("\n".join(["word", *words, ""]))
    with (folder / "vectors.txt").open("w") as file:
        file.write(f"{count} {dimensions}\n")
        for word in words:
            file.write(f"{word} {' '.join(map(str, rng.standard_normal(dimensions).round(4).tolist()))}\n")


def read(folder: Path) -> tuple[Any, Any]:
    """The trigrams of each word as a sparse matrix, and each word's vector."""
    words = (folder / "words.csv").read_text().split()[1:]
    vectors = pd.read_csv(
        folder / "vectors.txt", sep=" ", header=None, skiprows=1, index_col=0, na_filter=False
    )
    numbers: dict[str, int] = {}
    cues, starts = [], [0]
    for word in words:
        padded = f"#{word}#"
        cues += list({numbers.setdefault(padded[at : at + 3], len(numbers)) for at in range(len(word))})
        starts.append(len(cues))
    x = scipy.sparse.csr_array((np.ones(len(cues)), np.array(cues, np.int32), np.array(starts, np.int32)))
    return x, np.ascontiguousarray(vectors.loc[words].to_numpy())


@numba.njit(parallel=True, fastmath=True, error_model="numpy")
def _online(starts: Any, cues: Any, t: Any, inputs: int, lrate: float, epochs: int, parts: int) -> Any:
    weights = np.empty((inputs, t.shape[1]))
    for part in numba.prange(parts):
        first, last = part * t.shape[1] // parts, (part + 1) * t.shape[1] // parts
        own, steps = np.zeros((inputs, last - first)), np.empty(last - first)
        for _ in range(epochs):
            for word in range(len(t)):
                target = t[word, first:last]
                for unit in range(len(steps)):
                    steps[unit] = target[unit]
                for cue in cues[starts[word] : starts[word + 1]]:
                    row = own[cue]
                    for unit in range(len(steps)):
                        steps[unit] -= row[unit]
                for cue in cues[starts[word] : starts[word + 1]]:
                    row = own[cue]
                    for unit in range(len(steps)):
                        row[unit] += lrate * steps[unit]
        weights[:, first:last] = own
    return weights


def online(x: Any, t: Any, lrate: float, epochs: int) -> Any:
    """Each thread learns its own share of the outputs."""
    return _online(x.indptr, x.indices, t, x.shape[1], lrate, epochs, numba.get_num_threads()).T


def end_state(x: Any, t: Any) -> Any:
    """The shortest weights, by refining a solution with a tiny ridge twice.

    This is many times faster than LAPACK's least-squares drivers, `lsqr` or SuperLU.
    """
    gram = (x.T @ x).toarray(order="F")
    gram[np.diag_indices_from(gram)] += 1e-9 * gram.max()
    factor = scipy.linalg.cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)
    weights = scipy.linalg.cho_solve(factor, x.T @ t, check_finite=False)
    for _ in range(2):
        weights += scipy.linalg.cho_solve(factor, x.T @ (t - x @ weights), check_finite=False)
    return weights.T


def nearest(x: Any, t: Any, weights: Any) -> float:
    """A matrix product and argmax, in single precision and in blocks."""
    candidates = (t - t.mean(axis=1, keepdims=True)).astype(np.float32)
    candidates /= np.linalg.norm(candidates, axis=1, keepdims=True)
    outputs = (x @ weights.T).astype(np.float32)
    best = [(outputs[first : first + 1024] @ candidates.T).argmax(axis=1) for first in range(0, len(t), 1024)]
    return float(np.mean(np.concatenate(best) == np.arange(len(t))))
