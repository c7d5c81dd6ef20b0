"""How long a sample Peres and Shields's estimator needs, beside BIC."""

import jax
import pandas
from _shared import CHAINS, COLOURS, new_figure, parse_options, save

import jaxvlmc as jv

RULES = {
    "BIC": jv.BIC(),
    "PeresShields()": jv.PeresShields(),
    "PeresShields(0.55, 3)": jv.PeresShields(0.55, 3),
}
LENGTHS = [10**3, 10**4, 10**5, 10**6]


def main() -> None:
    options = parse_options(__doc__, replicates=200)
    (figure, axes), rows = new_figure(3, sharey=True), []
    for ax, (name, chain) in zip(axes, CHAINS.items(), strict=True):
        settings = {"replicates": options.replicates, "max_depth": 4, "key": jax.random.key(0)}
        result = jv.study(chain, list(RULES.values()), length=LENGTHS, **settings)
        rates = result.recovered.mean(axis=-1).reshape(len(RULES), len(LENGTHS))
        for rule, rate, colour in zip(RULES, rates, COLOURS, strict=False):
            ax.semilogx(LENGTHS, rate, "o-", color=colour, label=rule)
            rows.append({"chain": name, "rule": rule} | dict(zip(LENGTHS, rate, strict=True)))
        ax.set(title=name, xlabel="length")
    axes[0].set(ylabel="share of trees recovered")
    axes[0].legend(frameon=False)
    save(options.out, "peres_shields", figure, pandas.DataFrame(rows), rows)


if __name__ == "__main__":
    main()
