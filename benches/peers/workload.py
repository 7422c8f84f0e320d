"""The subset of the experiment format that the peers run: one pattern set, one phase."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

SHORTHAND = {"+": 1.0, "-": -1.0, ".": 0.0}


@dataclass(frozen=True)
class Workload:
    replicas: int
    inputs: int
    outputs: int
    count: int
    activation: str
    temp: float
    rule: str
    lrate: float
    epochs: int
    permuted: bool
    noise: float
    binary_targets: bool
    fixed: np.ndarray | None  # [pattern, inputs + outputs], or None: drawn for each replica

    def patterns(self, rng: np.random.Generator, replicas: int) -> tuple[np.ndarray, np.ndarray]:
        """Inputs and targets as [replica, pattern, unit]; one shared replica for a file."""
        if self.fixed is not None:
            both = self.fixed[None]
            return both[..., : self.inputs].copy(), both[..., self.inputs :].copy()
        x, t = (_bits(rng, (replicas, self.count, n)) for n in (self.inputs, self.outputs))
        return 2 * x - 1, t if self.binary_targets else 2 * t - 1


def _bits(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    size = int(np.prod(shape))
    raw = np.frombuffer(rng.bytes(size // 8 + 1), np.uint8)
    return np.unpackbits(raw, count=size).reshape(shape).astype(np.float32)


def _refuse_unsupported(config: dict[str, Any]) -> None:
    """A peer that ignored a setting would be timed on easier work."""
    (train,) = config["train"]
    known = (
        (config, "seed replicas network patterns train test record"),
        (config["network"], "activation temp"),
        (config["patterns"]["set"], "file kind inputs outputs count target_coding"),
        (train, "patterns rule lrate epochs order noise"),
    )
    unknown = [key for table, keys in known for key in table if key not in keys.split()]
    words = config["network"]["activation"], train["order"], config["patterns"]["set"].get("kind", "random")
    supported = {"linear", "threshold", "sigmoid", "stochastic", "sequential", "permuted", "random"}
    unknown += [word for word in words if word not in supported]
    if unknown:
        raise SystemExit(f"the peers do not run: {', '.join(unknown)}")


def load(path: Path) -> Workload:
    config = tomllib.loads(path.read_text())
    _refuse_unsupported(config)
    patterns, (train,), network = config["patterns"]["set"], config["train"], config["network"]
    if "file" in patterns:
        rows = [line.split()[1:] for line in (path.parent / patterns["file"]).read_text().splitlines()]
        fixed = np.array([[SHORTHAND.get(v, v) for v in row] for row in rows], np.float32)
        inputs = patterns.get("inputs", fixed.shape[1] // 2)
        shape = inputs, fixed.shape[1] - inputs, len(fixed)
    else:
        fixed, shape = None, (patterns["inputs"], patterns["outputs"], patterns["count"])
    coding = patterns.get("target_coding", "bipolar" if network["activation"] == "linear" else "binary")
    return Workload(
        config["replicas"],
        *shape,
        network["activation"],
        float(network.get("temp", 1)),
        train["rule"],
        float(train["lrate"]),
        train["epochs"],
        train["order"] == "permuted",
        float(train.get("noise", 0)),
        coding == "binary",
        fixed,
    )
