"""Recovery of one tree against sample length and noise, for four estimators."""

import jax
from _shared import CHAINS, COLOURS, new_figure, parse_options, save

import jaxvlmc as jv

LEVELS = (0.05, 0.1, 0.2)
LENGTHS = [round(10 ** (power / 2)) for power in range(6, 13)]
RULES = {
    "NoiseAware, eps estimated": jv.NoiseAware("flip"),
    "Threshold, delta = 0.08": jv.Threshold(0.08),
    "Bayes": jv.Bayes(),
    "BIC": jv.BIC(),
}

if __name__ == "__main__":
    options = parse_options(__doc__, replicates=200)
    sources = [jv.Contaminated(CHAINS["comb3"], jv.Flip(eps)) for eps in LEVELS]
    sizes = {"length": LENGTHS, "replicates": options.replicates, "max_depth": 5}
    table = jv.study(sources, RULES, **sizes, key=jax.random.key(0)).to_frame()

    figure, axes = new_figure(len(LEVELS), sharey=True)
    for ax, (eps, panel) in zip(axes, table.groupby("eps"), strict=True):
        for name, colour, marker in zip(RULES, COLOURS, "os^D", strict=False):
            rows = panel[panel.method == name]
            ax.plot(rows.length, rows.recovery, marker=marker, color=colour, label=name)
            ax.fill_between(
                rows.length, rows.recovery_low, rows.recovery_high, color=colour, alpha=0.15, lw=0
            )
        ax.set(xscale="log", xlabel="sample length", title=f"{eps:.0%} of symbols flipped")
    axes[0].set_ylabel("share of samples giving the true tree")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    summary = table.pivot(index=["eps", "length"], columns="method", values="recovery")
    save(options.out, "noise_aware_recovery", figure, table, summary.reset_index())
