"""The training cases: chosen ones, none with the sizes of a race, and some drawn at random."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

NOISY = {"train.noise": 0.2, "train.order": "permuted"}
# The range of inputs, outputs and pairs.
DRAWN_SIZES = [(3, 1200), (1, 500), (3, 600)]
RECALL = {"train.rule": "hebb", "train.epochs": 1, "test.recall.patterns": "set", "record.train": False}


@dataclass(frozen=True)
class Case:
    title: str
    inputs: int
    outputs: int
    count: int
    settings: dict[str, Any] = field(default_factory=dict)
    shared: bool = False
    # If this is given, the epochs fill the time. Otherwise the replicas do.
    replicas: int | None = None
    isa: str = "auto"
    interface: str = "command"

    @property
    def name(self) -> str:
        whose = "shared" if self.shared else "own"
        return f"{self.title}, {self.inputs} x {self.outputs}, {self.count} {whose} pairs"


def drawn_cases(seed: int, count: int = 24) -> Iterator[Case]:
    """A new seed gives cases that nothing can have been tuned to."""
    rng = random.Random(seed)
    choices: dict[str, list[Any]] = {
        "network.activation": ["linear", "linear", "threshold", "sign", "sigmoid", "stochastic", "tanh"],
        "train.rule": ["delta", "delta", "delta", "hebb"],
        "train.order": ["sequential", "permuted", "permuted", "sampled"],
        "precision": ["f32", "f32", "f32", "f64"],
        "train.noise_kind": ["uniform", "uniform", "gaussian", None, None],
    }
    for _ in range(count):
        inputs, outputs, pairs = (round(low * (high / low) ** rng.random()) for low, high in DRAWN_SIZES)
        settings = {key: value for key, values in choices.items() if (value := rng.choice(values))}
        noise = {"train.noise": 0.2} if "train.noise_kind" in settings else {}
        title = f"drawn: {' '.join(settings.values())}"
        yield Case(title, inputs, outputs, pairs, settings | noise, shared=rng.random() < 0.5)


def chosen_cases() -> Iterator[Case]:
    square = [
        (3, 2, 4),
        (12, 12, 9),
        (19, 23, 11),
        (31, 33, 20),
        (47, 41, 30),
        (100, 90, 70),
        (211, 190, 120),
    ]
    large = [(700, 650, 300), (1500, 1300, 500)]
    flat = [(70, 7, 100), (900, 5, 60), (3000, 17, 100)]
    tall = [(5, 900, 12), (20, 3000, 30)]
    one_output = [(9, 1, 14), (130, 1, 200), (2500, 1, 900)]
    many_pairs = [(15, 14, 2000)]
    for shape in square + large + flat + tall + one_output + many_pairs:
        yield Case("noisy", *shape, NOISY)
    for shape in [(6, 5, 4), (28, 30, 40), (90, 110, 50), (400, 300, 900), (70, 7, 100), (130, 1, 200)]:
        yield Case("clean", *shape)

    for shape, shared in [((7, 9, 8), True), ((75, 52, 40), False)]:
        variants: dict[str, dict[str, Any]] = {
            "sequential": {},
            "permuted": {"train.order": "permuted"},
            "sampled, noisy": {**NOISY, "train.order": "sampled"},
            "gaussian noise": {**NOISY, "train.noise_kind": "gaussian"},
            "hebb, noisy": {**NOISY, "train.rule": "hebb"},
            "f64, noisy": {**NOISY, "precision": "f64"},
            "bias, noisy": {**NOISY, "network.bias": True},
        }
        for name in ["threshold", "sign", "sigmoid", "stochastic", "tanh"]:
            variants[f"{name}, noisy"] = {**NOISY, "network.activation": name}
        for title, settings in variants.items():
            yield Case(title, *shape, settings, shared)
    yield Case("noisy", 21, 22, 45, NOISY, shared=True)
    yield Case("sequential", 14, 18, 300, shared=True)

    perceptron = {"network.activation": "threshold", "train.order": "permuted", "train.lrate": 0.5}
    for shape in [(11, 6, 14), (40, 37, 25), (50, 1, 90), (150, 140, 100), (300, 9, 550)]:
        yield Case("perceptrons", *shape, perceptron | {"train.epochs": 60})
    for shape in [(20, 1, 30), (13, 3, 14), (90, 2, 130)]:
        yield Case("uneven stopping", *shape, perceptron | {"train.ecrit": 0.5, "train.epochs": 400})
    yield Case("converged", 10, 10, 5, {"train.lrate": 0.1, "train.epochs": 1000})
    yield Case("converged", 120, 70, 20, {"train.lrate": 0.008, "train.epochs": 500})
    for shape in [(22, 18, 5), (150, 170, 40), (1100, 900, 300), (300, 200, 1500)]:
        yield Case("hebbian recall", *shape, RECALL)

    for replicas in [1, 3, 17]:
        for shape in [(7, 9, 50), (27, 30, 20), (70, 7, 100), (75, 52, 400), (700, 650, 300)]:
            yield Case(f"{replicas} replica{'s' * (replicas > 1)}, noisy", *shape, NOISY, replicas=replicas)
    yield Case("100000 replicas, noisy", 7, 9, 8, NOISY, replicas=100_000)

    for shape in [(12, 12, 9), (211, 190, 120)]:
        for interface in ["rust", "python"]:
            yield Case(f"from {interface}, noisy", *shape, NOISY, interface=interface)
        for isa in ["avx2", "portable"]:
            yield Case(f"{isa}, noisy", *shape, NOISY, isa=isa)
