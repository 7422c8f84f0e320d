"""One net, a call at a time."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _associator import native

from ._errors import InputError

Activation = Literal["linear", "threshold", "sign", "sigmoid", "stochastic", "tanh"]


class NetworkSettings(TypedDict, total=False):
    activation: Activation
    temp: float
    bias: bool
    init: float
    threshold: float
    weight_range: Sequence[float] | float
    self_connections: bool
    seed: int
    precision: Literal["auto", "f32", "f64"]
    threads: int


class NoiseSettings(TypedDict, total=False):
    noise: float
    input_noise: float
    target_noise: float
    noise_kind: Literal["uniform", "gaussian"]


class DamageSettings(TypedDict, total=False):
    lesion_weights: float
    lesion_inputs: float
    weight_noise: float


class TrainSettings(NoiseSettings, DamageSettings, total=False):
    rule: Literal["delta", "hebb", "least_squares", "max_margin"]
    ridge: float
    lrate: float | str
    absent_lrate: float
    lrate_halved_after: float
    normalize: bool
    salience: Mapping[str, float] | Mapping[int, float]
    decay: float
    margin: float
    epochs: int
    order: Literal["sequential", "permuted", "sampled"]
    ecrit: float


class TestSettings(NoiseSettings, DamageSettings, total=False):
    activation: Activation | Literal["winners"]
    steps: int
    update: Literal["parallel", "async"]
    temp: float
    threshold: float


class Network:
    """One pattern associator, for step-by-step work and for fitting.

    Settings have the names and defaults of an experiment file's, but the precision "auto" is always f64.
    Successive calls to `train` draw what the phases of replica 0 would, in an experiment with this `seed`.

    Patterns are arrays, lists or DataFrames `[pattern, unit]`. One with a single axis is one pattern,
    unless its layer has one unit.

    >>> net = Network(inputs=2, outputs=1)
    >>> net.train([[1, 1], [1, -1]], [1, -1], lrate=0.5, epochs=2)
    array([2., 0.])
    >>> net.weights
    array([[0., 1.]])
    """

    __module__ = "associator"

    def __init__(self, inputs: int, outputs: int, **settings: Unpack[NetworkSettings]) -> None:
        self._settings: dict[str, Any] = {"inputs": inputs, "outputs": outputs, **settings}
        self._net = native.Network(self._settings)

    @property
    def inputs(self) -> int:
        """The number of input units."""
        return self._net.units[0]

    @property
    def outputs(self) -> int:
        """The number of output units."""
        return self._net.units[1]

    def train(
        self, x: ArrayLike, t: ArrayLike, *, trials: bool = False, **settings: Unpack[TrainSettings]
    ) -> NDArray[np.float64]:
        """Learns inputs `x` and targets `t`. Returns each epoch's tss, up to one that meets `ecrit`.

        With `trials`, it returns each trial's outputs before they were learned from, `[trial, output]`.
        """
        if not isinstance(trials, bool | np.bool_):
            raise InputError(f"trials: here it must be True or False, not {trials!r:.60}")
        values = self._net.train(x, t, bool(trials), settings)
        return values.reshape(-1, self.outputs) if trials else values

    def predict(self, x: ArrayLike, **settings: Unpack[TestSettings]) -> NDArray[np.float64]:
        """The outputs, `[pattern, output]`. They have one axis if `x` is one pattern with one axis."""
        outputs = self._net.predict(x, settings)
        return (
            outputs if np.ndim(x) <= 1 and len(outputs) == self.outputs else outputs.reshape(-1, self.outputs)
        )

    def test(self, x: ArrayLike, t: ArrayLike, **settings: Unpack[TestSettings]) -> dict[str, float]:
        """Every measure of the outputs, such as `tss` and `bit_error`, without learning.

        `accuracy` is left out if the targets take more than two values.
        """
        return dict(self._net.test(x, t, settings))

    @property
    def weights(self) -> NDArray[np.float64]:
        """A read-only copy, `[output, input]`. Assign a whole array to change them."""
        return _read_only(self._net.weights()[0].reshape(self.outputs, self.inputs))

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        self._net.set_weights(weights)

    @property
    def bias(self) -> NDArray[np.float64]:
        """A read-only copy, `[output]`; zeros if the net has none. Assign a whole array to change them."""
        biases = self._net.weights()[1]
        return _read_only(biases if len(biases) else np.zeros(self.outputs))

    @bias.setter
    def bias(self, biases: ArrayLike) -> None:
        self._net.set_biases(biases)

    def reset(self) -> None:
        """Goes back to the starting weights and the first draws."""
        self._net = native.Network(self._settings)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_net": self._net.state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _net=native.Network(state["_settings"]))
        self._net.restore(*state["_net"])

    def __repr__(self) -> str:
        return f"Network({', '.join(f'{key}={value!r}' for key, value in self._settings.items())})"


def _read_only(array: NDArray[np.float64]) -> NDArray[np.float64]:
    """A change to a copy would be lost without a word."""
    array.flags.writeable = False
    return array
