"""How much does noise in training hurt recall of the clean patterns? Saves noise_study.png."""

import matplotlib.pyplot as plt
import numpy as np

import associator

tree = associator.run(
    "central-tendency",
    set={"sweep.train.noise": [0.25, 0.5, 1], "record.replicas": 0},
    replicas=2000,
)
clean = tree["test/clean"].to_dataset()

figure, axes = plt.subplots(layout="constrained")
for noise in clean["noise"].values:
    curve = clean.sel(noise=noise)
    mean, sd, theory = curve["tss_mean"], curve["tss_sd"], curve["tss_theory"]
    (line,) = axes.plot(curve["epoch"], mean, label=f"noise {noise:g}")
    axes.fill_between(curve["epoch"], mean - sd, mean + sd, color=line.get_color(), alpha=0.25, linewidth=0)
    axes.plot(curve["epoch"], theory, "k--", linewidth=0.8)
    errors = (mean - theory)[1:] / (sd[1:] / np.sqrt(tree.attrs["replicas"]))
    print(f"noise {noise:g}: tss {mean[-1]:.4f}, theory {theory[-1]:.4f}, within {abs(errors).max():.1f} se")
axes.set(xlabel="epoch", ylabel="clean tss", yscale="log", title="Mean ± sd over replicas; theory dashed")
axes.legend()
figure.savefig("noise_study.png", dpi=150)
