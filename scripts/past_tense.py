"""Codes the verbs of configs/data/verbs.csv as the pattern table of the experiment `past-tense`.

A unit stands for a triple of features: one of a sound, and one of each of its neighbours.
docs/language-models.md describes the coding.
"""

import argparse
import csv
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

CONFIGS = Path(__file__).resolve().parents[1] / "configs"

Features = tuple[str, ...]
Unit = tuple[str, str, str]

MANNERS = ("int", "con", "vow")  # interrupted, continuous, vowel
SUBTYPES = ("s1", "s2")  # stop, fricative or high vowel; nasal, liquid or low vowel
PLACES = ("fro", "mid", "bac")  # front, middle, back
VOICES = ("voi", "unv")  # voiced or long; unvoiced or short
DIMENSIONS = (MANNERS, SUBTYPES, PLACES, VOICES)

# For each manner and subtype: the voiced and the unvoiced sounds of the front, the middle and the back.
SOUNDS = {
    ("int", "s1"): (("b", "p"), ("d", "t"), ("g", "k")),
    ("int", "s2"): (("m", ""), ("n", ""), ("N", "")),
    ("con", "s1"): (("vD", "fT"), ("z", "s"), ("Zj", "SC")),
    ("con", "s2"): (("wl", ""), ("r", ""), ("y", "h")),
    ("vow", "s1"): (("E", "i"), ("O", "^"), ("U", "u")),
    ("vow", "s2"): (("A", "e"), ("I", "a"), ("W", "o")),
}
EDGE = "#"
BLUR_CHANCE = 0.9
LABELS = ("name", "band", "kind", "band_kind", "verb_class", "form")


def features_of_sounds() -> dict[str, Features]:
    """Each sound's feature on every dimension. The edge of a word is its own only feature."""
    features: dict[str, Features] = {EDGE: (EDGE,)}
    for (manner, subtype), row in SOUNDS.items():
        for place, pair in zip(PLACES, row, strict=True):
            for voice, sounds in zip(VOICES, pair, strict=True):
                features.update(dict.fromkeys(sounds, (manner, subtype, place, voice)))
    return features


def all_units() -> list[Unit]:
    """The 260 triples whose outer features are of one dimension, then 100 for each edge of a word."""
    features = [feature for dimension in DIMENSIONS for feature in dimension]
    contexts = [(before, after) for dimension in DIMENSIONS for before in dimension for after in dimension]
    contexts += [(EDGE, after) for after in features]
    contexts += [(before, EDGE) for before in features]
    return [(before, centre, after) for before, after in contexts for centre in features]


FEATURES = features_of_sounds()
UNITS = all_units()


def draw(seed: int, triple: str, unit: Unit) -> float:
    """A uniform number that depends on its arguments alone, whatever the Python or the other verbs."""
    digest = hashlib.sha256(" ".join([str(seed), triple, *unit]).encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48


@cache
def units_on(triple: str, blur: float, seed: int) -> frozenset[Unit]:
    """The units that match all three sounds, and by chance those that miss just one of the neighbours."""
    left, sound, right = (FEATURES[letter] for letter in triple)
    on = set()
    for unit in UNITS:
        before, centre, after = unit
        neighbours = (before in left) + (after in right)
        if centre in sound and (neighbours == 2 or (neighbours == 1 and draw(seed, triple, unit) < blur)):
            on.add(unit)
    return frozenset(on)


def code(sounds: str, blur: float = 0, seed: int = 0) -> list[str]:
    """A word's 0 or 1 for each unit."""
    word = EDGE + sounds + EDGE
    on = {unit for start in range(len(sounds)) for unit in units_on(word[start : start + 3], blur, seed)}
    return ["1" if unit in on else "0" for unit in UNITS]


def rows(verbs: list[dict[str, str]], blur: float, seed: int) -> Iterator[list[str]]:
    """The header, every verb with its past, and then every irregular verb as if it were regular."""
    headers = [".".join(unit) for unit in UNITS]
    yield [*LABELS, *(f"stem:{unit}" for unit in headers), "|", *(f"past:{unit}" for unit in headers)]

    def row(verb: dict[str, str], name: str, form: str, past: str) -> list[str]:
        band, kind = verb["band"], verb["kind"]
        labels = [name, band, kind, f"{band} {kind}", verb["verb_class"], form]
        return [*labels, *code(verb["stem_sounds"], blur, seed), "", *code(past)]

    for verb in verbs:
        yield row(verb, verb["verb"], "correct", verb["past_sounds"])
    for verb in verbs:
        if verb["kind"] == "irregular":
            yield row(verb, f"{verb['verb']}+ed", "regularised", verb["regularized_sounds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verbs", type=Path, default=CONFIGS / "data/verbs.csv", help="the list of verbs")
    parser.add_argument("--blur", type=float, default=BLUR_CHANCE, help="the chance that a near miss is on")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the blurring")
    parser.add_argument("-o", "--output", type=Path, default=CONFIGS / "past-tense.csv", help="the table")
    options = parser.parse_args()
    if not 0 <= options.blur <= 1:
        parser.error("--blur is a chance, from 0 to 1")

    with options.verbs.open(encoding="utf-8-sig", newline="") as file:
        verbs = list(csv.DictReader(file))
    for verb in verbs:
        sounds = verb["stem_sounds"] + verb["past_sounds"] + verb["regularized_sounds"]
        if unknown := sorted(set(sounds) - FEATURES.keys()):
            parser.error(f"the verb {verb['verb']!r} has the unknown sound {unknown[0]!r}")
    table = list(rows(verbs, options.blur, options.seed))
    with options.output.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(table)


if __name__ == "__main__":
    main()
