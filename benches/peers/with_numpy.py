"""NumPy: vectorised across replicas for small nets, BLAS calls for large ones."""

import numpy as np
from scipy.linalg import blas
from workload import Workload


def run(w: Workload, replicas: int) -> np.ndarray:
    rng = np.random.Generator(np.random.SFC64(1))
    if w.ecrit:
        raise NotImplementedError("replicas that stop apart do not vectorise: see with_numba")
    if w.recall:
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
    if w.activation == "sign":
        return np.where(net > 0, w.real(1), w.real(-1))
    if w.activation == "tanh":
        return np.tanh(net / w.temp)
    p = 1 / (1 + np.exp(net * (-1 / w.temp)))
    return p if w.activation == "sigmoid" else rng.random(net.shape, np.float32) < p


def _noisy(w: Workload, rng: np.random.Generator, v: np.ndarray, bias: object = None) -> np.ndarray:
    """`bias` is the index of any bias unit, which takes no noise."""
    if not w.noise:
        return v
    if w.gaussian:
        noisy = v + w.noise * rng.standard_normal(v.shape, np.float32)
    else:
        noisy = v - w.noise + 2 * w.noise * rng.random(v.shape, np.float32)
    if w.bias and bias is not None:
        noisy[bias] = 1
    return noisy


def _many_replicas(w: Workload, rng: np.random.Generator, r: int) -> np.ndarray:
    x, t = (np.broadcast_to(v, (r, *v.shape[1:])) for v in w.patterns(rng, r))
    weights = np.zeros((w.outputs, w.inputs + w.bias, r), w.real)
    order, every = np.tile(np.arange(w.count)[:, None], r), np.arange(r)
    tss = np.zeros(w.epochs)
    for epoch in range(w.epochs):
        if w.order == "permuted":
            rng.permuted(order, axis=0, out=order)
        elif w.order == "sampled":
            order = rng.integers(w.count, size=order.shape)
        for step, chosen in enumerate(order):
            pick = (slice(None), step) if w.order == "sequential" else (every, chosen)
            xi = np.ascontiguousarray(_noisy(w, rng, x[pick].T, -1))
            target = _noisy(w, rng, t[pick].T)
            error = target - _activate(w, rng, np.einsum("oir,ir->or", weights, xi))
            tss[epoch] += np.vdot(error, error)
            weights += (w.lrate * (target if w.rule == "hebb" else error))[:, None] * xi
    return tss


def _one_replica(w: Workload, rng: np.random.Generator) -> np.ndarray:
    (x,), (t,) = w.patterns(rng, 1)
    weights = np.zeros((w.outputs, w.inputs + w.bias), w.real, order="F")
    gemv, dot, ger = blas.get_blas_funcs(["gemv", "dot", "ger"], [weights])
    tss = np.zeros(w.epochs)
    for epoch in range(w.epochs):
        order: slice | np.ndarray = rng.permutation(w.count) if w.order == "permuted" else slice(None)
        if w.order == "sampled":
            order = rng.integers(w.count, size=w.count)
        for xi, target in zip(_noisy(w, rng, x[order], np.s_[:, -1]), _noisy(w, rng, t[order]), strict=True):
            error = target - _activate(w, rng, gemv(1, weights, xi))
            tss[epoch] += dot(error, error)
            ger(w.lrate, target if w.rule == "hebb" else error, xi, a=weights, overwrite_a=True)
    return tss


def _hebb_bit_error(w: Workload, rng: np.random.Generator) -> float:
    (x,), (t,) = w.patterns(rng, 1)
    net = (x @ x.T) @ t if w.count < 2 * min(w.inputs, w.outputs) else x @ (x.T @ t)
    return np.count_nonzero((net > 0) != (t > 0)) / t.size
