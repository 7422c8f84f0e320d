"""NumPy: vectorised across replicas for small nets, BLAS calls for large ones."""

import numpy as np
from scipy.linalg import blas
from workload import Workload


def run(w: Workload, replicas: int) -> np.ndarray:
    rng = np.random.Generator(np.random.SFC64(1))
    if w.rule == "hebb":
        return np.array([np.mean([_hebb_bit_error(w, rng) for _ in range(replicas)])])
    if w.inputs * w.outputs >= 128 * 128:
        return np.mean([_one_replica(w, rng) for _ in range(replicas)], axis=0)
    batch = max(1, min(replicas, 200_000 // (w.inputs * w.outputs)))
    sizes = [min(batch, replicas - start) for start in range(0, replicas, batch)]
    return np.sum([_many_replicas(w, rng, size) for size in sizes], axis=0) / replicas


def _activate(w: Workload, rng: np.random.Generator, net: np.ndarray) -> np.ndarray:
    if w.activation == "linear":
        return net
    if w.activation == "threshold":
        return net > 0
    p = 1 / (1 + np.exp(net * (-1 / w.temp)))
    return p if w.activation == "sigmoid" else rng.random(net.shape, np.float32) < p


def _noisy(w: Workload, rng: np.random.Generator, v: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return v - w.noise + 2 * w.noise * rng.random(shape, np.float32) if w.noise else v


def _many_replicas(w: Workload, rng: np.random.Generator, r: int) -> np.ndarray:
    x, t = (np.broadcast_to(v, (r, *v.shape[1:])) for v in w.patterns(rng, r))
    weights = np.zeros((w.outputs, w.inputs, r), np.float32)
    order, every = np.tile(np.arange(w.count)[:, None], r), np.arange(r)
    tss = np.zeros(w.epochs)
    for epoch in range(w.epochs):
        if w.permuted:
            rng.permuted(order, axis=0, out=order)
        for step, chosen in enumerate(order):
            pick = (every, chosen) if w.permuted else (slice(None), step)
            xi = np.ascontiguousarray(_noisy(w, rng, x[pick].T, (w.inputs, r)))
            target = _noisy(w, rng, t[pick].T, (w.outputs, r))
            error = target - _activate(w, rng, np.einsum("oir,ir->or", weights, xi))
            tss[epoch] += np.vdot(error, error)
            weights += (w.lrate * error)[:, None] * xi
    return tss


def _one_replica(w: Workload, rng: np.random.Generator) -> np.ndarray:
    (x,), (t,) = w.patterns(rng, 1)
    weights = np.zeros((w.outputs, w.inputs), np.float32, order="F")
    tss = np.zeros(w.epochs)
    for epoch in range(w.epochs):
        order = rng.permutation(w.count) if w.permuted else slice(None)
        for xi, target in zip(
            _noisy(w, rng, x[order], x.shape), _noisy(w, rng, t[order], t.shape), strict=True
        ):
            error = target - _activate(w, rng, blas.sgemv(1, weights, xi))
            tss[epoch] += blas.sdot(error, error)
            blas.sger(w.lrate, error, xi, a=weights, overwrite_a=True)
    return tss


def _hebb_bit_error(w: Workload, rng: np.random.Generator) -> float:
    (x,), (t,) = w.patterns(rng, 1)
    net = (x @ x.T) @ t if w.count < 2 * min(w.inputs, w.outputs) else x @ (x.T @ t)
    return np.count_nonzero((net > 0) != (t > 0)) / t.size
