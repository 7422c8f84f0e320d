"""Makes the sentences of the experiment `case-roles`, and codes them as its pattern table.

The lexicon and the sentences are model-written. They are in the manner of McClelland and Kawamoto's (1986),
and are not theirs. docs/language-models.md describes the coding.
"""

import argparse
import csv
import hashlib
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

CONFIGS = Path(__file__).resolve().parents[1] / "configs"

NOUNS = {
    "boy": "animate human small",
    "girl": "animate human female small",
    "man": "animate human",
    "woman": "animate human female",
    "dog": "animate soft small",
    "hammer": "tool hard",
    "rock": "tool hard small",
    "fork": "tool hard small thin",
    "window": "fragile hard thin",
    "vase": "fragile hard small",
    "door": "hard thin",
    "pasta": "food soft thin",
    "carrot": "food hard small",
    "cheese": "food soft small",
    "curtain": "cloth soft thin",
    "hat": "cloth soft small",
}
VERBS = {
    "ate": "contact consumes",
    "broke": "contact force changes",
    "hit": "contact force",
    "moved": "changes",
    "saw": "perceives",
}
ROLES = ("agent", "patient", "instrument", "modifier")

PEOPLE = "boy girl man woman"
ANIMATE = f"{PEOPLE} dog"
WEAPONS = "hammer rock"
BREAKABLE = "window vase door"
FOOD = "pasta carrot cheese"

# Each frame has the roles of its subject, object and with-phrase, and lines of the words that can fill it.
FRAMES: dict[str, list[tuple[str, ...]]] = {
    "agent": [(ANIMATE, "ate")],
    "patient": [(BREAKABLE, "broke"), (f"{BREAKABLE} curtain hat rock", "moved")],
    "agent patient": [
        (ANIMATE, "ate", FOOD),
        (ANIMATE, "broke hit moved saw", BREAKABLE),
        (ANIMATE, "moved saw", "hammer fork curtain hat"),
        (PEOPLE, "hit saw", ANIMATE),
    ],
    "instrument patient": [(WEAPONS, "broke", BREAKABLE), (WEAPONS, "hit", f"{BREAKABLE} {ANIMATE}")],
    "agent patient instrument": [
        (PEOPLE, "ate", FOOD, "fork"),
        (PEOPLE, "broke hit", BREAKABLE, WEAPONS),
        (PEOPLE, "hit", ANIMATE, WEAPONS),
    ],
    "agent patient modifier": [
        (ANIMATE, "ate", "pasta carrot", "cheese"),
        (ANIMATE, "broke hit moved saw", "window door", "curtain"),
        (PEOPLE, "hit", PEOPLE, "hat"),
        (PEOPLE, "saw", PEOPLE, f"hat {WEAPONS}"),
    ],
}

# These are held out whatever their subject, so that the net meets nothing closer to them.
UNSEEN_ENDINGS = ("broke the window with a hammer", "broke the window with a curtain")
HELD_OUT_SHARE = 0.25


class Sentence(NamedTuple):
    frame: str
    verb: str
    nouns: tuple[str, ...]

    def text(self) -> str:
        subject, *rest = self.nouns
        words = [f"the {subject} {self.verb}"]
        words += [f"the {noun}" for noun in rest[:1]]
        words += [f"with {noun}" if noun in FOOD.split() else f"with a {noun}" for noun in rest[1:]]
        return " ".join(words)

    def is_held_out(self) -> bool:
        """Decided by a hash of the text, which is the same on every Python."""
        text = self.text()
        chance = hashlib.sha256(text.encode()).digest()[0] / 256
        return text.endswith(UNSEEN_ENDINGS) or chance < HELD_OUT_SHARE

    def inputs(self) -> set[str]:
        """Each feature of each noun: alone, with its other features, and with the verb's features."""
        verb = [*VERBS[self.verb].split(), "transitive" if len(self.nouns) > 1 else "intransitive"]
        units: set[str] = set()
        for slot, noun in zip(("subject", "object", "with"), self.nouns, strict=False):
            features = sorted(NOUNS[noun].split())
            pairs = [*combinations(features, 2), *product(features, verb)]
            units.update(f"{slot}:{feature}" for feature in features)
            units.update(f"{slot}:{first}&{second}" for first, second in pairs)
        return units

    def targets(self) -> set[str]:
        """The features of the noun that fills each role."""
        fillers = zip(self.frame.split(), self.nouns, strict=True)
        return {f"{role}:{feature}" for role, noun in fillers for feature in NOUNS[noun].split()}


def sentences() -> Iterator[Sentence]:
    """Every sentence that the frames allow in which no noun comes twice."""
    for frame, lines in FRAMES.items():
        for line in lines:
            for subject, verb, *rest in product(*(words.split() for words in line)):
                nouns = (subject, *rest)
                if len(set(nouns)) == len(nouns):
                    yield Sentence(frame, verb, nouns)


def rows() -> Iterator[list[str]]:
    """The header and the sentences. Every role has a unit for every feature, but no input is always off."""
    corpus = list(sentences())
    inputs = sorted({unit for sentence in corpus for unit in sentence.inputs()})
    features = sorted({feature for noun in NOUNS.values() for feature in noun.split()})
    targets = [f"{role}:{feature}" for role in ROLES for feature in features]
    yield ["name", "frame", "use", *inputs, "|", *targets]
    for sentence in corpus:
        labels = [sentence.text(), sentence.frame, "test" if sentence.is_held_out() else "train"]
        yield [*labels, *bits(sentence.inputs(), inputs), "", *bits(sentence.targets(), targets)]


def bits(on: set[str], units: list[str]) -> list[str]:
    return ["1" if unit in on else "0" for unit in units]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=CONFIGS / "case-roles.csv", help="the table")
    with parser.parse_args().output.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows())


if __name__ == "__main__":
    main()
