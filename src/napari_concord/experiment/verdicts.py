"""What an experiment's figures support, in plain words."""

import math
from dataclasses import dataclass
from enum import StrEnum

import pandas as pd
from scipy.special import stdtrit

from napari_concord.agreement.groups import parse_group
from napari_concord.agreement.wilcoxon import Wilcoxon, wilcoxon
from napari_concord.experiment.results import Results

LEVEL = 0.05


class Outcome(StrEnum):
    """Of the second group's detector, beside the first's."""

    BETTER = "better"
    WORSE = "worse"
    NO_DIFFERENCE = "no difference"
    WITHIN_SEEDS = "within the seeds' spread"


@dataclass(frozen=True)
class Verdict:
    first: str
    second: str
    test: Wilcoxon
    low: float  # the 95% t interval of `test.mean_difference`, over the strata
    high: float
    outcome: Outcome
    headline: str
    evidence: list[str]


def verdicts(results: Results) -> list[Verdict]:
    return [_verdict(results, *pair) for pair in results.comparisons]


def tests_table(results: Results) -> pd.DataFrame:
    """A row for each comparison; differences are the second group's mF1 less the first's."""
    return pd.DataFrame(
        {"first": v.first, "second": v.second, "difference": v.test.mean_difference}
        | {"low": v.low, "high": v.high, "p_normal": v.test.p_normal, "p_exact": v.test.p_exact}
        | {"p_exact_ties": v.test.p_exact_ties, "outcome": str(v.outcome)}
        for v in verdicts(results)
    )


def _verdict(results: Results, first: str, second: str) -> Verdict:
    test = wilcoxon(results.table[first], results.table[second])
    differences = (results.table[second] - results.table[first]).dropna()
    reach = stdtrit(len(differences) - 1, 1 - LEVEL / 2) * differences.sem()
    low, high = test.mean_difference - reach, test.mean_difference + reach
    p = test.p_normal if math.isnan(test.p_exact_ties) else test.p_exact_ties
    worse, better = (first, second) if test.mean_difference > 0 else (second, first)
    seeds = results.by_seed
    if not p < LEVEL:
        outcome = Outcome.NO_DIFFERENCE
    elif seeds[better].min() <= seeds[worse].max():
        # A lucky seed lifts a model on every stratum at once, which the test cannot see.
        outcome = Outcome.WITHIN_SEEDS
    else:
        outcome = Outcome.BETTER if better == second else Outcome.WORSE
    mf1 = results.summary["mf1"]
    tested = "no stratum differs" if math.isnan(p) else f"Wilcoxon p = {p:.2g}"
    # Told of the more conforming group, whose choice is the decision to be made.
    lower, upper = sorted((first, second), key=lambda name: sum(parse_group(name)))
    least, change, most = sorted(
        x if upper == second else -x for x in (low, test.mean_difference, high)
    )
    evidence = [
        f"Mean mF1 goes from {mf1[lower]:.3f} with {lower} to {mf1[upper]:.3f} with {upper}, a "
        f"change of {change:+z.3f} (95% interval {least:+z.3f} to {most:+z.3f} over "
        f"{len(differences)} strata by {results.by}; {tested})."
    ]
    if outcome is Outcome.NO_DIFFERENCE:
        evidence.append("This does not prove them equal: the interval shows what remains possible.")
    if outcome is Outcome.WITHIN_SEEDS:
        evidence.append("The two groups' seeds overlap, so chance in training could explain it.")
    if len(seeds) == 1:
        evidence.append("With one seed, chance in training is unmeasured.")
    headline = _headline(results, lower, upper, outcome, better)
    return Verdict(first, second, test, low, high, outcome, headline, evidence)


def _headline(results: Results, lower: str, upper: str, outcome: Outcome, better: str) -> str:
    (start, stop), cost = parse_group(upper), _cost(results, upper, lower)
    dropping = stop == 100 and parse_group(lower) == (0, 100)
    if outcome in (Outcome.BETTER, Outcome.WORSE):
        gave = "a better detector" if better == upper else "a worse detector"
    else:
        gave = "no difference" if outcome is Outcome.NO_DIFFERENCE else "no clear difference"
    if dropping:
        return f"Dropping the least conforming {start}% of the patches gave {gave}, for {cost}."
    return f"Training on {upper} in place of {lower} gave {gave}, for {cost}."


def _cost(results: Results, group: str, instead_of: str) -> str:
    spent = results.summary.loc[[group, instead_of]]
    unit = "hours" if spent["hours"].notna().all() else "patches"
    change = round(100 * (spent[unit].iloc[0] / spent[unit].iloc[1] - 1))
    if not change:
        return f"as many {unit}"
    return f"{abs(change)}% {'more' if change > 0 else 'fewer'} {unit}"
