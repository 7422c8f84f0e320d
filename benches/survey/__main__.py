"""Times every feature on sizes that nothing was tuned to, and ranks the cases against their peers."""

import argparse
import json
import os
import re
import sys
import tempfile
import warnings
from pathlib import Path

# Some hosts pin OpenBLAS to an older, slower kernel. The peers get their fastest one.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
sys.path += [str(Path(__file__).resolve().parents[1] / folder) for folder in ["", "peers"]]


def main() -> None:
    import costs
    import report
    from bench import Bench
    from cases import chosen_cases, drawn_cases
    from features import GROUPS
    from training import time_case

    parser = argparse.ArgumentParser(prog="scripts/survey", description=__doc__)
    parser.add_argument("release", type=Path, help="the folder of the release build")
    parser.add_argument(
        "only", nargs="?", default="", help="a regular expression that picks cases or groups by name"
    )
    parser.add_argument(
        "--peers", type=Path, help="while tuning: keep the peers' times in this file, and reuse them"
    )
    parser.add_argument("--seed", type=int, default=0, help="for the cases that are drawn at random")
    arguments = parser.parse_args()
    known = json.loads(arguments.peers.read_text()) if arguments.peers and arguments.peers.exists() else {}
    warnings.simplefilter("ignore")
    rows = []
    with tempfile.TemporaryDirectory(dir=arguments.release) as folder:
        bench = Bench(arguments.release.resolve(), Path(folder).resolve())
        cases = [*chosen_cases(), *drawn_cases(arguments.seed)]
        training = (time_case(bench, case, known) for case in cases if re.search(arguments.only, case.name))
        for source in [
            training,
            *(
                group(bench)
                for group in [*GROUPS, *costs.GROUPS]
                if re.search(arguments.only, group.__name__)
            ),
        ]:
            for row in source:
                print(report.line(row), file=sys.stderr, flush=True)
                rows.append(row)
                if arguments.peers:
                    arguments.peers.write_text(json.dumps(known))
    print(report.markdown(rows, arguments.release / "associator"), end="")


if __name__ == "__main__":
    main()
