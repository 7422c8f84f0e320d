"""The part of the experiment format that the peers run: one pattern set, one phase."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

SHORTHAND = {"+": 1.0, "-": -1.0, ".": 0.0}


@dataclass(frozen=True)
class Workload:
    replicas: int = field(compare=False)
    inputs: int
    outputs: int
    count: int
    activation: str
    temp: float
    bias: bool
    rule: str
    lrate: float
    epochs: int
    order: str
    noise: float
    gaussian: bool
    ecrit: float
    double: bool
    binary_targets: bool
    recall: bool  # one Hebbian pass, then the bit error on every pair; otherwise the curve of tss
    # [pattern, inputs + outputs], or None: drawn for each replica
    fixed: np.ndarray | None = field(compare=False)

    @property
    def real(self) -> Any:
        return np.float64 if self.double else np.float32

    def patterns(self, rng: np.random.Generator, replicas: int) -> tuple[np.ndarray, np.ndarray]:
        """Inputs, with any bias unit, and targets as [replica, pattern, unit]; one replica for a file."""
        if self.fixed is not None:
            x, t = (part[None].copy() for part in np.hsplit(self.fixed, [self.inputs]))
        else:
            x, t = (_bits(rng, (replicas, self.count, n), self.real) for n in (self.inputs, self.outputs))
            x, t = 2 * x - 1, t if self.binary_targets else 2 * t - 1
        return np.pad(x, [(0, 0), (0, 0), (0, 1)], constant_values=1) if self.bias else x, t


def _bits(rng: np.random.Generator, shape: tuple[int, ...], real: Any) -> np.ndarray:
    size = int(np.prod(shape))
    raw = np.frombuffer(rng.bytes(size // 8 + 1), np.uint8)
    return np.unpackbits(raw, count=size).reshape(shape).astype(real)


def _refuse_unsupported(config: dict[str, Any], train: dict[str, Any]) -> None:
    """A peer that ignored a setting would be timed on easier work."""
    known = (
        (config, "seed replicas precision network patterns train test record"),
        (config.get("network", {}), "activation temp bias"),
        (config["patterns"]["set"], "file kind inputs outputs count target_coding"),
        (train, "patterns rule lrate epochs order noise noise_kind ecrit"),
    )
    unknown = [key for table, keys in known for key in table if key not in keys.split()]
    unknown += {config["patterns"]["set"].get("kind", "random")} - {"random"}
    if unknown:
        raise SystemExit(f"the peers do not run: {', '.join(unknown)}")


def load(path: Path) -> Workload:
    config = tomllib.loads(path.read_text())
    (train,) = config["train"] if isinstance(config["train"], list) else [config["train"]]
    _refuse_unsupported(config, train)
    patterns, network, double = (
        config["patterns"]["set"],
        config.get("network", {}),
        config.get("precision") == "f64",
    )
    if "file" in patterns:
        rows = [line.split()[1:] for line in (path.parent / patterns["file"]).read_text().splitlines()]
        fixed = np.array(
            [[SHORTHAND.get(v, v) for v in row] for row in rows], np.float64 if double else np.float32
        )
        inputs = patterns.get("inputs", fixed.shape[1] // 2)
        outputs, count = fixed.shape[1] - inputs, len(fixed)
    else:
        fixed, inputs, outputs, count = None, patterns["inputs"], patterns["outputs"], patterns["count"]
    activation = network.get("activation", "linear")
    usual_coding = "binary" if activation in ("threshold", "sigmoid", "stochastic") else "bipolar"
    return Workload(
        replicas=config["replicas"],
        inputs=inputs,
        outputs=outputs,
        count=count,
        activation=activation,
        temp=float(network.get("temp", 1)),
        bias=network.get("bias", False),
        rule=train.get("rule", "delta"),
        lrate=float(train["lrate"]),
        epochs=train["epochs"],
        order=train.get("order", "sequential"),
        noise=float(train.get("noise", 0)),
        gaussian=train.get("noise_kind") == "gaussian",
        ecrit=float(train.get("ecrit", 0)),
        double=double,
        binary_targets=patterns.get("target_coding", usual_coding) == "binary",
        recall="test" in config,
        fixed=fixed,
    )
