"""What a table of timings was measured on."""

import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

PEERS = ["numba", "numpy", "scipy", "pyndl", "pandas", "h5py", "matplotlib"]


def describe(binary: str | Path) -> str:
    ours = subprocess.check_output([binary, "--version"], text=True).strip()
    about = Path("/proc/cpuinfo").read_text()
    cpu = re.search(r"model name\s*: (.*)", about)
    flags = about.split()
    isa = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else "baseline instructions"
    return (
        f"{ours}, a plain release build, on {len(os.sched_getaffinity(0))} cores of "
        f"{cpu[1] if cpu else platform.processor()} with {isa} "
        f"({platform.system()} {platform.machine()}). "
        f"Peers: {', '.join(f'{name} {version(name)}' for name in PEERS)}."
    )
