"""Numba: compiled loops on every core, specialised to the workload, with an inlined generator."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from workload import Workload

f32: Any = np.float32
u32: Any = np.uint32
u64: Any = np.uint64
LANES = 64


@numba.njit(inline="always")
def _uniform(key: Any, counter: int) -> Any:
    """SplitMix64 of a counter, so that loops over units vectorise."""
    z = key + u64(counter) * u64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return f32(np.int32(z >> u64(40))) * f32(2.0**-24)


@numba.njit(inline="always")
def _gaussian(u: Any) -> Any:
    """The inverse distribution function by Giles's polynomials, with a logarithm that vectorises."""
    x = f32(2) * u - f32(1) + f32(2.0**-24)
    bits = f32((f32(1) - x) * (f32(1) + x)).view(np.int32)
    mantissa = np.int32(bits & 0x7FFFFF | 0x3F800000).view(np.float32)
    s = (mantissa - f32(1)) / (mantissa + f32(1))
    log = s * (f32(2) + s * s * (f32(2 / 3) + s * s * (f32(2 / 5) + s * s * f32(2 / 7))))
    v = f32(np.int32(127 - (bits >> 23))) * f32(0.6931472) - log
    a, b = v - f32(2.5), np.sqrt(v) - f32(3)
    centre = f32(1.50140941) + a * (
        f32(0.2466407) + a * (f32(-0.0041777) + a * (f32(-0.0012537) + a * f32(0.0002186)))
    )
    tail = f32(2.83297682) + b * (f32(1.0016741) + b * (f32(0.0094389) + b * f32(-0.0076225)))
    return f32(1.4142135) * x * (centre if v < f32(5) else tail)


def _logistic(real: Any) -> Any:
    """1 / (1 + exp(z)) to the precision of `real`. Numba's own `exp` keeps a loop from vectorising."""
    if real is f32:
        whole, mantissa_bits, exponent_bias = np.int32, 23, 127
        powers = [1, 0.69314697, 0.24022242, 0.05550733, 0.00967151, 0.00132647]
    else:
        whole, mantissa_bits, exponent_bias = np.int64, 52, 1023
        powers = [math.log(2) ** k / math.factorial(k) for k in range(13)]
    coefficients = tuple(real(c) for c in reversed(powers))

    @numba.njit(inline="always")
    def logistic(z: Any) -> Any:
        y = min(max(z * real(1.4426950408889634), real(-100)), real(100))
        k = np.floor(y + real(0.5))
        power = real(0)
        for c in coefficients:
            power = power * (y - k) + c
        scale = whole(whole(whole(k) + whole(exponent_bias)) << whole(mantissa_bits)).view(real)
        return real(1) / (real(1) + power * scale)

    return logistic


def _units(w: Workload) -> tuple[Any, Any]:
    """A unit's output for a net input and a uniform draw, and noise of size 1 for such a draw."""
    real, gain = w.real, w.real(-1 / w.temp)
    logistic = _logistic(real)
    activate = {
        "linear": lambda net, u: net,
        "threshold": lambda net, u: real(net > 0),
        "sign": lambda net, u: real(1) if net > 0 else real(-1),
        "sigmoid": lambda net, u: logistic(net * gain),
        "stochastic": lambda net, u: real(u < logistic(net * gain)),
        "tanh": lambda net, u: real(2) * logistic(real(2) * net * gain) - real(1),
    }[w.activation]
    inline = numba.njit(inline="always")
    return inline(activate), _gaussian if w.gaussian else inline(lambda u: f32(2) * u - f32(1))


@cache
def _compile(w: Workload) -> Callable[..., np.ndarray]:
    real, units, n, m, count, epochs = w.real, w.inputs, w.inputs + w.bias, w.outputs, w.count, w.epochs
    lrate, noise, ecrit, hebb = real(w.lrate), real(w.noise), w.ecrit, w.rule == "hebb"
    permuted, sampled = w.order == "permuted", w.order == "sampled"
    activate, spread = _units(w)
    rows = max(1, min(m, 8192 // n))  # output units are independent: keep a tile of them in cache

    @numba.njit(parallel=True, fastmath=True, error_model="numpy")
    def train(x: np.ndarray, t: np.ndarray, keys: np.ndarray) -> np.ndarray:
        tss = np.zeros((len(keys), epochs))
        for r in numba.prange(len(keys)):
            key, drawn, own = keys[r], 0, np.int64(r) if len(x) > 1 else 0
            weights, order = np.zeros((m, n), real), np.arange(count)
            shown = np.ones((count, n), real) if noise else x[own]
            net = np.empty(rows, real)
            for epoch in range(epochs):
                if permuted:
                    for p in range(1, count):
                        q = int(_uniform(key, drawn + p) * f32(p + 1))
                        order[p], order[q] = order[q], order[p]
                    drawn += count
                if sampled:
                    for p in range(count):
                        order[p] = int(_uniform(key, drawn + p) * f32(count))
                    drawn += count
                if noise:
                    for trial, p in enumerate(order):
                        for j in range(units):
                            shown[trial, j] = x[own, p, j] + noise * spread(_uniform(key, drawn + j))
                        drawn += n
                total = 0.0
                for first in range(0, m, rows):
                    size = rows if m % rows == 0 else min(rows, m - first)
                    for trial, p in enumerate(order):
                        row = trial if noise else p
                        for i in range(size):
                            dot = real(0)
                            for j in range(n):
                                dot += weights[first + i, j] * shown[row, j]
                            net[i] = dot
                        pss = real(0)
                        for i in range(size):
                            out = activate(net[i], _uniform(key, drawn + size + i))
                            target = t[own, p, first + i]
                            if noise:
                                target += noise * spread(_uniform(key, drawn + i))
                            pss += (target - out) * (target - out)
                            net[i] = lrate * (target if hebb else target - out)
                        drawn += 2 * size
                        total += pss
                        for i in range(size):
                            step = net[i]
                            if n <= 16 or step != 0:
                                for j in range(n):
                                    weights[first + i, j] += step * shown[row, j]
                tss[r, epoch] = total
                if total < ecrit:
                    break
        return tss

    return train


@numba.njit(inline="always")
def _fill(state: np.ndarray, out: np.ndarray) -> None:
    """One xoshiro128+ step in every lane."""
    for k in range(LANES):
        a, b, c, d = state[0, k], state[1, k], state[2, k], state[3, k]
        out[k] = f32(np.int32(u32(a + d) >> u32(8))) * f32(2.0**-24)
        c, d = u32(c ^ a), u32(d ^ b)
        state[0, k], state[1, k] = a ^ d, b ^ c
        state[2, k], state[3, k] = c ^ u32(b << u32(9)), u32(d << u32(11)) | u32(d >> u32(21))


@cache
def _compile_lanes(w: Workload) -> Callable[..., np.ndarray]:
    """Small nets on one pattern set: replicas along the innermost axis, so that loops vectorise."""
    real, units, n, m, count, epochs = w.real, w.inputs, w.inputs + w.bias, w.outputs, w.count, w.epochs
    lrate, noise, hebb = real(w.lrate), real(w.noise), w.rule == "hebb"
    permuted, sampled, stochastic = w.order == "permuted", w.order == "sampled", w.activation == "stochastic"
    activate, spread = _units(w)

    @numba.njit(parallel=True, fastmath=True, error_model="numpy")
    def train(pairs: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        tss = np.zeros((len(seeds), epochs))
        for g in numba.prange(len(seeds)):
            state, weights = seeds[g].copy(), np.zeros((m, n, LANES), real)
            shown, order = np.empty((n + m, LANES), real), np.empty((count, LANES), u32)
            u, net, pss = np.empty(LANES, f32), np.empty(LANES, real), np.empty(LANES, real)
            for p in range(count):
                order[p, :] = p
            for epoch in range(epochs):
                if permuted:
                    for p in range(1, count):
                        _fill(state, u)
                        for k in range(LANES):
                            q = u32(u[k] * f32(p + 1))
                            order[p, k], order[q, k] = order[q, k], order[p, k]
                for p in range(count if sampled else 0):
                    _fill(state, u)
                    for k in range(LANES):
                        order[p, k] = u32(u[k] * f32(count))
                pss[:] = 0
                for p in range(count):
                    for j in range(n + m):
                        for k in range(LANES):
                            shown[j, k] = pairs[order[p, k] if permuted or sampled else u32(p), j]
                        if noise and not units <= j < n:
                            _fill(state, u)
                            for k in range(LANES):
                                shown[j, k] += noise * spread(u[k])
                    for i in range(m):
                        if stochastic:
                            _fill(state, u)
                        for k in range(LANES):
                            net[k] = 0
                        for j in range(n):
                            for k in range(LANES):
                                net[k] += weights[i, j, k] * shown[j, k]
                        for k in range(LANES):
                            error = shown[n + i, k] - activate(net[k], u[k])
                            pss[k] += error * error
                            net[k] = lrate * (shown[n + i, k] if hebb else error)
                        for j in range(n):
                            for k in range(LANES):
                                weights[i, j, k] += net[k] * shown[j, k]
                total = real(0)
                for k in range(LANES):
                    total += pss[k]
                tss[g, epoch] = total / LANES
        return tss

    return train


def run(w: Workload, replicas: int) -> np.ndarray:
    """The mean tss of each epoch. A replica that has met `ecrit` counts as 0."""
    if w.recall:
        raise NotImplementedError("one Hebbian pass is a matrix product: see with_numpy")
    rng = np.random.Generator(np.random.SFC64(1))
    if w.fixed is not None and w.inputs * w.outputs <= 512 and replicas >= LANES // 2 and not w.ecrit:
        seeds = rng.integers(2**32, size=(-(-replicas // LANES), 4, LANES), dtype=u32)
        return _compile_lanes(w)(np.concatenate(w.patterns(rng, 1), axis=2)[0], seeds).mean(axis=0)
    return _compile(w)(*w.patterns(rng, replicas), rng.bit_generator.random_raw(replicas)).mean(axis=0)
