"""The built-in models of language, and the scripts that make their patterns."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

HAMMER = "the boy broke the window with a hammer"
CURTAIN = "the boy broke the window with a curtain"


def make_table(associator, script, *arguments):
    path = associator.folder / "made.csv"
    subprocess.run([sys.executable, associator.root / "scripts" / script, "-o", path, *arguments], check=True)
    return path


def table(associator, name):
    return pd.read_csv(associator.root / "configs" / f"{name}.csv", index_col="name")


def past_tense(associator):
    return xr.open_datatree(associator.result("past-tense", "replicas=4"))


@pytest.mark.parametrize("name", ["past-tense", "case-roles"])
def test_the_script_remakes_the_table(associator, name):
    made = make_table(associator, f"{name.replace('-', '_')}.py")
    assert made.read_bytes() == (associator.root / "configs" / f"{name}.csv").read_bytes()


def test_a_word_turns_on_the_triples_of_its_sounds_and_blurring_only_adds_inputs(associator):
    blurred = table(associator, "past-tense")
    sharp = pd.read_csv(make_table(associator, "past_tense.py", "--blur=0"), index_col="name")
    stems, pasts = sharp.filter(like="stem:"), sharp.filter(like="past:")
    assert stems.shape == pasts.shape == (506 + 98, 460)
    # Each of the two sounds of "go" has 4 features, beside the word's edge and 4 features of the other.
    g, o = ["int", "s1", "bac", "voi"], ["vow", "s1", "mid", "voi"]
    go = {f"stem:#.{a}.{b}" for a in g for b in o} | {f"stem:{a}.{b}.#" for a in g for b in o}
    assert set(stems.columns[stems.loc["go"] == 1]) == go
    np.testing.assert_array_equal(stems.loc["hit"], pasts.loc["hit"])
    added = blurred[stems.columns] - stems
    assert added.min(axis=None) == 0 and added.sum(axis=1).min() > 0
    assert blurred[pasts.columns].equals(pasts)


def test_frequent_irregulars_dip_and_recover_and_new_verbs_are_mostly_right(associator):
    right = 100 * (1 - past_tense(associator)["test/verbs/group_bit_error_mean"])
    np.testing.assert_allclose(
        right.sel(group="high irregular", epoch=[10, 11, 200]), [91.7, 85.1, 98.1], atol=1.5
    )
    held_out = right.sel(group=["low regular", "low irregular"], epoch=200)
    np.testing.assert_allclose(held_out, [92.8, 89.1], atol=1)


def test_regularised_forms_win_for_a_while_and_every_class_recovers(associator):
    tree = past_tense(associator)
    wins = tree["test/competition/group_nearest_mean"]
    correct, regularised = wins.sel(group="correct"), wins.sel(group="regularised")
    assert (correct.sel(epoch=[10, 200]) > 0.95).all() and (regularised.sel(epoch=[10, 200]) < 0.05).all()
    assert (correct.sel(epoch=[12, 15]) < 0.35).all()
    assert (regularised.sel(epoch=[12, 15]) > 0.55).all()
    classes = tree["test/classes/group_nearest_mean"]
    assert classes.sizes["group"] == 9
    assert (classes.sel(epoch=12) < 0.35).all() and (classes.sel(epoch=200) > 0.95).all()


def test_the_verbs_are_copied_out_with_their_licence(associator):
    associator("examples", "past-tense", "--copy", "copy")
    notices = (associator.folder / "copy/past-tense.LICENSE").read_text()
    assert "Carnegie Mellon University" in notices and "LemmInflect" in notices


def test_roles_are_assigned_in_held_out_sentences(associator):
    sentences = table(associator, "case-roles")
    inputs = sentences.loc[:, "use":"|"].iloc[:, 1:-1]
    assert not inputs.duplicated().any()
    result = associator.result("case-roles", "test.held_out.detail=pattern")
    held_out = xr.open_datatree(result)["test/held_out"]
    assert list(held_out["pattern"].values) == list(sentences.index[sentences["use"] == "test"])
    assert held_out["patterns_correct_mean"][0] == 0 and held_out["patterns_correct_mean"][-1] > 0.95
    frames = held_out["group_patterns_correct_mean"].isel(epoch=-1)
    assert frames.size == 6 and frames.drop_sel(group="patient").min() > 0.95


def test_a_hammer_is_an_instrument_and_a_curtain_a_modifier(associator):
    assert list(table(associator, "case-roles").loc[[HAMMER, CURTAIN], "use"]) == ["test", "test"]
    outputs = xr.open_datatree(associator.result("case-roles"))["test/window/activation"].isel(epoch=-1)
    boy = {"agent:animate", "agent:human", "agent:small"}
    window = {"patient:fragile", "patient:hard", "patient:thin"}
    for sentence, phrase in [
        (HAMMER, {"instrument:tool", "instrument:hard"}),
        (CURTAIN, {"modifier:cloth", "modifier:soft", "modifier:thin"}),
    ]:
        answers = outputs.sel(pattern=sentence)
        on = answers["output"].isin(list(boy | window | phrase))
        assert on.sum() == 6 + len(phrase)
        assert answers.where(on).min() > 0.9 and answers.where(~on).max() < 0.1
