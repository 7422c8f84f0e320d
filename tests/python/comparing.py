import numpy as np


def assert_same(tree, expected, summaries=0):
    """The same groups, axes, types and bits. Summaries may differ by a relative `summaries`."""
    assert {node.path for node in tree.subtree} == {node.path for node in expected.subtree}
    for node in expected.subtree:
        ours, theirs = tree[node.path].to_dataset(), node.to_dataset()
        assert set(ours.variables) == set(theirs.variables), node.path
        for name, variable in theirs.variables.items():
            assert ours[name].dims == variable.dims
            if name in theirs.coords:
                assert ours[name].values.tolist() == variable.values.tolist()
                continue
            assert ours[name].dtype == variable.dtype, name
            slack = summaries if name.endswith(("_mean", "_sd")) else 0
            np.testing.assert_allclose(ours[name], variable, rtol=slack, atol=slack, err_msg=name)
    for name in expected.attrs.keys() - {"created"}:
        assert tree.attrs[name] == expected.attrs[name], name
