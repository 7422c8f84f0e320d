"""Numba: compiled loops on every core, specialised to the workload, with an inlined generator."""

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


@cache
def _compile(
    n: int,
    m: int,
    count: int,
    epochs: int,
    activation: str,
    temp: float,
    lrate: float,
    noise: float,
    permuted: bool,
) -> Callable[..., np.ndarray]:
    kind = ("linear", "threshold", "sigmoid", "stochastic").index(activation)
    gain, lrate, noise = f32(-1 / temp), f32(lrate), f32(noise)
    rows = max(1, min(m, 8192 // n))  # output units are independent: keep a tile of them in cache

    @numba.njit(parallel=True, fastmath=True, error_model="numpy")
    def train(x: np.ndarray, t: np.ndarray, keys: np.ndarray) -> np.ndarray:
        tss = np.zeros((len(keys), epochs))
        for r in numba.prange(len(keys)):
            key, drawn, own = keys[r], 0, np.int64(r) if len(x) > 1 else 0
            weights, order = np.zeros((m, n), f32), np.arange(count)
            shown = np.empty((count, n), f32) if noise else x[own]
            net = np.empty(rows, f32)
            for epoch in range(epochs):
                if permuted:
                    for p in range(1, count):
                        q = int(_uniform(key, drawn + p) * f32(p + 1))
                        order[p], order[q] = order[q], order[p]
                    drawn += count
                if noise:
                    for p in range(count):
                        for j in range(n):
                            shown[p, j] = x[own, p, j] + noise * (f32(2) * _uniform(key, drawn + j) - f32(1))
                        drawn += n
                total = 0.0
                for first in range(0, m, rows):
                    size = rows if m % rows == 0 else min(rows, m - first)
                    for p in order:
                        for i in range(size):
                            dot = f32(0)
                            for j in range(n):
                                dot += weights[first + i, j] * shown[p, j]
                            net[i] = dot
                        pss = f32(0)
                        for i in range(size):
                            out, target = net[i], t[own, p, first + i]
                            if kind == 1:
                                out = f32(out > 0)
                            elif kind > 1:
                                out = f32(1) / (f32(1) + np.exp(out * gain))
                                if kind == 3:
                                    out = f32(_uniform(key, drawn + size + i) < out)
                            if noise:
                                target += noise * (f32(2) * _uniform(key, drawn + i) - f32(1))
                            pss += (target - out) * (target - out)
                            net[i] = lrate * (target - out)
                        drawn += 2 * size
                        total += pss
                        for i in range(size):
                            step = net[i]
                            if n <= 16 or step != 0:
                                for j in range(n):
                                    weights[first + i, j] += step * shown[p, j]
                tss[r, epoch] = total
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
def _compile_lanes(
    n: int,
    m: int,
    count: int,
    epochs: int,
    activation: str,
    temp: float,
    lrate: float,
    noise: float,
    permuted: bool,
) -> Callable[..., np.ndarray]:
    """Small nets on one pattern set: replicas along the innermost axis, so that loops vectorise."""
    kind = ("linear", "threshold", "sigmoid", "stochastic").index(activation)
    gain, lrate, noise = f32(-1 / temp), f32(lrate), f32(noise)

    @numba.njit(parallel=True, fastmath=True, error_model="numpy")
    def train(pairs: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        tss = np.zeros((len(seeds), epochs))
        for g in numba.prange(len(seeds)):
            state, weights = seeds[g].copy(), np.zeros((m, n, LANES), f32)
            shown, order = np.empty((n + m, LANES), f32), np.empty((count, LANES), u32)
            u, net, pss = np.empty(LANES, f32), np.empty(LANES, f32), np.empty(LANES, f32)
            for p in range(count):
                order[p, :] = p
            for epoch in range(epochs):
                if permuted:
                    for p in range(1, count):
                        _fill(state, u)
                        for k in range(LANES):
                            q = u32(u[k] * f32(p + 1))
                            order[p, k], order[q, k] = order[q, k], order[p, k]
                pss[:] = 0
                for p in range(count):
                    for j in range(n + m):
                        for k in range(LANES):
                            shown[j, k] = pairs[order[p, k] if permuted else u32(p), j]
                        if noise:
                            _fill(state, u)
                            for k in range(LANES):
                                shown[j, k] += noise * (f32(2) * u[k] - f32(1))
                    for i in range(m):
                        if kind == 3:
                            _fill(state, u)
                        for k in range(LANES):
                            net[k] = 0
                        for j in range(n):
                            for k in range(LANES):
                                net[k] += weights[i, j, k] * shown[j, k]
                        for k in range(LANES):
                            out = net[k]
                            if kind == 1:
                                out = f32(out > 0)
                            elif kind > 1:
                                out = f32(1) / (f32(1) + np.exp(out * gain))
                                if kind == 3:
                                    out = f32(u[k] < out)
                            error = shown[n + i, k] - out
                            pss[k] += error * error
                            net[k] = lrate * error
                        for j in range(n):
                            for k in range(LANES):
                                weights[i, j, k] += net[k] * shown[j, k]
                total = f32(0)
                for k in range(LANES):
                    total += pss[k]
                tss[g, epoch] = total / LANES
        return tss

    return train


def run(w: Workload, replicas: int) -> np.ndarray:
    if w.rule == "hebb":
        raise NotImplementedError("one Hebbian pass is a matrix product: see with_numpy")
    rng = np.random.Generator(np.random.SFC64(1))
    shape = w.inputs, w.outputs, w.count, w.epochs, w.activation, w.temp, w.lrate, w.noise, w.permuted
    if w.fixed is not None and w.inputs * w.outputs <= 512:
        seeds = rng.integers(2**32, size=(-(-replicas // LANES), 4, LANES), dtype=u32)
        return _compile_lanes(*shape)(w.fixed, seeds).mean(axis=0)
    return _compile(*shape)(*w.patterns(rng, replicas), rng.bit_generator.random_raw(replicas)).mean(axis=0)
