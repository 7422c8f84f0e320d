"""`Network`, against NumPy and against `run`."""

import copy
import doctest
import pickle

import numpy as np
import pandas as pd
import pytest

import associator
from associator import Network


def patterns(count, inputs, outputs):
    rng = np.random.default_rng(count)
    return rng.choice([-1.0, 1.0], (count, inputs)), rng.choice([0.0, 1.0], (count, outputs))


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (8, 8), (37, 3), (3, 200), (500, 400)])
@pytest.mark.parametrize("rule", ["delta", "hebb"])
def test_it_learns_as_the_equations_say(inputs, outputs, rule):
    (x, t), lrate = patterns(70, inputs, outputs), 0.3 / inputs
    weights, bias, expected = np.zeros((outputs, inputs)), np.zeros(outputs), np.zeros(4)
    for epoch in range(4):
        for given, target in zip(x, t, strict=True):
            error = target - (weights @ given + bias)
            expected[epoch] += error @ error
            step = lrate * (error if rule == "delta" else target)
            weights, bias = weights + np.outer(step, given), bias + step
    net = Network(inputs=inputs, outputs=outputs, bias=True)
    tss = [net.train(x, t, rule=rule, lrate=lrate, epochs=2), net.train(x, t, rule=rule, lrate="0.3/n")]
    one_by_one = sum(
        net.train(given, target, rule=rule, lrate=lrate) for given, target in zip(x, t, strict=True)
    )
    np.testing.assert_allclose(np.concatenate([*tss, one_by_one]), expected, rtol=1e-10)
    np.testing.assert_allclose(net.weights, weights, atol=1e-10)
    np.testing.assert_allclose(net.bias, bias, atol=1e-10)
    np.testing.assert_allclose(net.predict(x), x @ weights.T + bias, atol=1e-9)
    assert net.predict(x[0]).shape == (outputs,)
    assert net.test(x, t)["tss"] == pytest.approx(((t - x @ weights.T - bias) ** 2).sum())


@pytest.mark.parametrize(
    ("network", "phases"),
    [
        (
            {"activation": "stochastic", "temp": 2, "init": 0.5},
            [{"noise": 0.3, "order": "permuted"}, {"order": "sampled"}],
        ),
        ({"activation": "threshold"}, [{"lrate": 0.1}, {"lrate": 0.1, "order": "permuted"}]),
    ],
)
@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_its_calls_are_the_phases_of_replica_0_through_pickling(network, phases, precision):
    (x, t), phases = patterns(30, 20, 9), [phase | {"epochs": 5} for phase in phases]
    experiment = {"network": network, "patterns": {"set": {"input": x, "target": t}}, "train": phases}
    tree = associator.run(experiment | {"precision": precision}, seed=4, kernel="blocked")
    net = Network(20, 9, seed=4, precision=precision, **network)
    tss = []
    for phase in phases:
        net.predict(x, noise=1)
        tss.extend(net.train(x, t, **phase))
        net = pickle.loads(pickle.dumps(net))
    assert tss == tree["train/tss"][0].values.tolist()
    assert (net.weights == tree["network/weights"][0, 0]).all()


def test_a_change_of_rate_keeps_what_was_counted_in_the_old_one():
    net = Network(1, 1)
    for lrate in [0.1, 0.1, 0.3, 0.1]:
        net.train([1], [1], rule="hebb", lrate=lrate)
    assert net.weights == pytest.approx(0.6)


def test_threads_change_no_bit():
    x, t = patterns(200, 700, 600)
    nets = [Network(700, 600, threads=threads) for threads in (1, 3)]
    assert np.array_equal(*(net.train(x, t, epochs=2, noise=0.1) for net in nets))
    assert np.array_equal(*(net.weights for net in nets))


def test_weights_are_assigned_whole_and_copies_are_independent():
    net = Network(inputs=3, outputs=2, bias=True, init=1)
    net.note = "mine"
    start, twin = net.weights, copy.copy(net)
    assert twin.note == "mine"
    with pytest.raises(ValueError, match="read-only"):
        net.weights[0, 0] = 1
    net.weights, net.bias = [[1, 2, 3], [4, 5, 6]], [10, 20]
    assert net.predict([1, 0, 1]).tolist() == [14, 30]
    assert net.predict([1, 0, 1], lesion_inputs=1).tolist() == [10, 20]
    net.reset()
    assert start.all() and (net.weights == start).all() and (twin.weights == start).all()


def test_stopping_and_divergence():
    x, t = patterns(4, 8, 8)
    tss = Network(8, 8).train(x, t, epochs=1000, ecrit=0.01)
    assert tss[-1] < 0.01 <= tss[-2]
    with pytest.warns(associator.ExperimentWarning, match="without meeting"):
        Network(8, 8).train(x, t, ecrit=0.01)
    with pytest.warns(associator.ExperimentWarning, match="stable learning rate is"):
        tss = Network(8, 8).train(x, t, epochs=1000, lrate=5)
    assert len(tss) == 1000 and np.isnan(tss[-1]) and not np.isinf(tss).any()


def test_columns_that_have_moved_are_matched_by_label():
    net, x = Network(2, 1), pd.DataFrame({"tone": [1, 0], "light": [1, 1]})
    net.train(x, [1, 0])
    assert net.predict(x.iloc[0]) == net.predict(x)[0]
    assert net.predict(x[["light", "tone"]]).tolist() == net.predict(x).tolist()
    with pytest.raises(associator.InputError, match="`bell`, and lacks the net's `light`"):
        net.predict(x.rename(columns={"light": "bell"}))


@pytest.mark.parametrize(
    ("call", "hint"),
    [
        (lambda net: Network(0, 1), "inputs: must be a whole number"),
        (lambda net: Network(4_000_000, 4_000_000), "of memory"),
        (lambda net: Network(1, 1, activation="lt"), "threshold"),
        (lambda net: net.train([1, 2], [1, 2]), "the inputs are 1 x 2, but the net has 3 inputs"),
        (lambda net: net.train(np.ones((2, 3)), [1, 2]), "one row for each pair"),
        (lambda net: net.train([1, 2, np.nan], [1, 2]), "finite"),
        (lambda net: net.train([1, 2, 1e300], [1, 2]), "too large for f32"),
        (lambda net: net.train([1, 2, 3], [1, 2], nepochs=2), "`epochs`"),
        (lambda net: net.train([1, 2, 3], [1, 2], lrate=-1), "0 or more"),
        (lambda net: net.test([1, 2, 3], [1, 2], every=1), "unknown setting"),
        (lambda net: net.predict(np.ones((0, 3))), "at least one value"),
        (lambda net: setattr(net, "weights", np.ones((3, 2))), "transpose"),
        (lambda net: setattr(net, "bias", [1, 2]), "no biases"),
    ],
)
def test_refusals_leave_the_net_as_it_was(call, hint):
    net = Network(3, 2, init=1, precision="f32")
    before = pickle.dumps(net)
    with pytest.raises(associator.InputError, match=hint):
        call(net)
    assert pickle.dumps(net) == before


def test_the_docstring_is_true():
    (example,) = doctest.DocTestFinder(recurse=False).find(Network, globs={"Network": Network})
    assert doctest.DocTestRunner().run(example) == (0, 3)


@pytest.mark.parametrize(("inputs", "outputs"), [(5, 5), (90, 90)])
@pytest.mark.parametrize("rule", ["delta", "hebb"])
@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (-0.02, np.inf)])
def test_every_setting_at_once_follows_the_equation(inputs, outputs, rule, bounds):
    x, t = patterns(40, inputs, outputs)
    x *= np.linspace(0.5, 2, len(x))[:, None]
    salience = {0: 0.3, 3: 2.0} if np.isfinite(bounds[0]) else {}
    factors = np.array([salience.get(unit, 1) for unit in range(inputs + 1)])
    weights = np.zeros((outputs, inputs + 1))
    for trial, (given, target) in enumerate(3 * list(zip(np.c_[x, np.ones(len(x))], t, strict=True))):
        output = np.tanh(weights @ given - 0.1 - 0.2 * (2 * target - 1))
        rates = np.where(target == 1, 0.3, 0.1) / (1 + trial / 25) / (given @ given)
        signal = target - output if rule == "delta" else target
        weights = 0.97 * weights + np.outer(rates * signal, factors * given)
        weights[:, :-1] = weights[:, :-1].clip(*bounds) * (1 - np.eye(inputs))
    network = {
        "activation": "tanh",
        "bias": True,
        "threshold": 0.1,
        "weight_range": bounds,
        "self_connections": False,
    }
    phase = {"rule": rule, "lrate": 0.3, "absent_lrate": 0.1, "lrate_halved_after": 25, "normalize": True}
    phase |= {"salience": salience, "decay": 0.03, "margin": 0.2, "epochs": 3}
    net = Network(inputs, outputs, **network)
    net.train(x, t, **phase)
    np.testing.assert_allclose(np.c_[net.weights, net.bias], weights, atol=1e-12)
    tree = associator.run(
        {"network": network, "patterns": {"set": {"input": x, "target": t}}, "train": phase}
    )
    np.testing.assert_allclose(tree["network/weights"][0, 0], weights[:, :-1], atol=1e-5)


def test_salience_names_the_columns_of_a_frame():
    net = Network(2, 1)
    net.train(
        pd.DataFrame({"light": [1], "tone": [1]}), [1], lrate=0.2, epochs=200, salience=pd.Series({"tone": 3})
    )
    np.testing.assert_allclose(net.weights, [[0.25, 0.75]])


def test_lesions_outlast_pickling_and_new_weights():
    (x, t), net = patterns(6, 30, 4), Network(30, 4, init=0.1)
    net.train(x, t, lesion_weights=0.5, epochs=0)
    removed = net.weights == 0
    net = pickle.loads(pickle.dumps(net))
    net.weights = np.ones((4, 30))
    net.train(x, t, lrate=0.001, epochs=2)
    assert 30 < removed.sum() < 90 and np.array_equal(net.weights == 0, removed)


def test_solved_weights_are_numpys_and_a_memory_settles():
    random = np.random.default_rng(5)
    x, t = random.normal(size=(30, 70)), random.normal(size=(30, 4))
    net = associator.Network(inputs=70, outputs=4)
    assert net.train(x, t, rule="least_squares")[0] < 1e-20
    np.testing.assert_allclose(net.weights, np.linalg.lstsq(x, t)[0].T, atol=1e-10)
    net.train(x, t, rule="least_squares", ridge=3)
    np.testing.assert_allclose(net.weights, np.linalg.solve(x.T @ x + 3 * np.eye(70), x.T @ t).T, atol=1e-10)
    assert net.test(x, t)["weight_norm"] == pytest.approx(np.linalg.norm(net.weights))

    memories = random.choice([-1.0, 1.0], (5, 100))
    cues = memories * np.where(np.arange(100) < 15, -1, 1)
    net = associator.Network(inputs=100, outputs=100, activation="sign", self_connections=False)
    net.train(memories, memories, rule="hebb")
    np.testing.assert_array_equal(net.predict(cues, steps=20, update="async"), memories)
    assert net.test(cues, memories, activation="winners", steps=5)["misses"] == 0
