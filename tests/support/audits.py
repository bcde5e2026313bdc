"""The alt-test, output by output as the paper states it."""

import numpy as np
import scipy.stats
from statsmodels.stats.multitest import multipletests


def plain_alt_test(judge, table, alignment, epsilon):
    """The winning rate and the advantage probability. `table` has a row for each output and a column for each rater."""

    def score(value, others):
        return np.mean(others == value) if alignment == "accuracy" else -np.sqrt(np.mean((others - value) ** 2))

    p_values, advantages = [], []
    for rater in range(table.shape[1]):
        scores = []
        for verdict, row in zip(judge, table, strict=True):
            others = np.delete(row, rater)
            if len(others := others[~np.isnan(others)]) and not np.isnan(verdict + row[rater]):
                scores.append((score(verdict, others), score(row[rater], others)))
        if len(scores) >= 30:
            judges, raters = np.transpose(scores)
            lead = (raters >= judges).astype(int) - (judges >= raters)
            p_values.append(scipy.stats.ttest_1samp(lead, epsilon, alternative="less").pvalue)
            advantages.append(np.mean(judges >= raters))
    return multipletests(p_values, 0.05, "fdr_by")[0].mean(), np.mean(advantages)
