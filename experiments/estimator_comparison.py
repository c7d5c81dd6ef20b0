"""The simulation of Galves, Galves, Garcia, Garcia and Leonardi, with graded errors.

Their two models, lengths and depth are as the script of the SeqROCTM toolbox gives them. They drew
100 samples. `SmallestMaximizer` does not run in a study, so it is fitted to the first few.
"""

import time

import jax
import numpy as np
import pandas as pd
from _shared import COLOURS, new_figure, parse_options, save

import jaxvlmc as jv

CONTEXTS = ("1", "10", "100", "000")
MODELS = [
    jv.VLMC.from_dict({w: [p, 1 - p] for w, p in zip(CONTEXTS, zeros, strict=True)})
    for zeros in ([1, 0.3, 0.2, 0.25], [1, 0.2, 0.3, 0.4])
]
LENGTHS, DEPTH, KEY = [5000, 10_000, 20_000], 6, jax.random.key(0)
RULES = {
    "BIC": jv.BIC(),
    "Peres-Shields": jv.PeresShields(),
    "KL pruning by BIC": jv.KLPruning("bic"),
    "Bayes": jv.Bayes(),
}
SHOWN = {
    "recovery": "share of true trees",
    "mean_tree_distance": "mean tree distance",
    "mean_kl_rate": "mean KL rate, nats",
}


def smallest_maximizer(source: int, length: int, replicates: int) -> dict[str, object]:
    chain, errors = MODELS[source], []
    for i in range(replicates):
        x = chain.sample(length, key=jax.random.fold_in(KEY, i))
        fitted = jv.fit(x, jv.SmallestMaximizer(renewal=1), max_depth=DEPTH)
        errors.append([jv.tree_distance(chain, fitted), jv.kl_rate(chain, fitted.model)])
    distances, rates = np.transpose(errors)
    means = dict(zip(SHOWN, [(distances == 0).mean(), distances.mean(), rates.mean()], strict=True))
    return {"method": "Smallest maximizer", "source": source, "length": length} | means


if __name__ == "__main__":
    options, start = parse_options(__doc__, replicates=10_000, fits=100), time.perf_counter()
    sizes = {"length": LENGTHS, "replicates": options.replicates, "max_depth": DEPTH}
    study = jv.study(MODELS, RULES, **sizes, metrics=["tree_distance", "kl_rate"], key=KEY)
    middle = time.perf_counter()
    fits = [smallest_maximizer(i, n, options.fits) for i in range(2) for n in LENGTHS]
    print(f"The study took {middle - start:.0f} s, the fits {time.perf_counter() - middle:.0f} s")
    table = pd.concat([study.to_frame(), pd.DataFrame(fits)])

    figure, axes = new_figure(len(SHOWN))
    colours = dict(zip(table.method.unique(), COLOURS, strict=True))
    for ax, (column, label) in zip(axes, SHOWN.items(), strict=True):
        for (method, source), rows in table.groupby(["method", "source"], sort=False):
            style = {"color": colours[method], "label": f"{method}, model {source + 1}"}
            ax.plot(rows.length, rows[column], ["o-", "s--"][source], **style)
        ax.set(xlabel="sample length", xticks=LENGTHS, ylabel=label)
    axes[-1].set_yscale("log")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    summary = table.sort_values(["source", "length"], kind="stable")
    save(
        options.out,
        "estimator_comparison",
        figure,
        table,
        summary[["source", "length", "method", *SHOWN]],
    )
