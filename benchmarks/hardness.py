"""The lower bounds at work. Run `python benchmarks/hardness.py [TABLE ...]`; the default is every table."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from measure import table, timed

import sosrobust as sr
from sosrobust import hardness

Lines = Iterator[list[Any]]


def experiment_laws() -> dict[str, hardness.Law]:
    return {
        "three_bumps(0.1)": hardness.three_bumps(0.1),
        "parallel_pancakes(3)": hardness.parallel_pancakes(3),
        "parallel_pancakes(4)": hardness.parallel_pancakes(4),
        "parallel_pancakes(5)": hardness.parallel_pancakes(5),
        "shifted_mean(0.05, 2)": hardness.shifted_mean(0.05, 2),
        "shifted_mean(0.01, 4)": hardness.shifted_mean(0.01, 4),
    }


def laws() -> None:
    def lines() -> Lines:
        for build in hardness.shifted_mean, hardness.rescaled_variance, hardness.hidden_cluster:
            for share, moments in (0.01, 2), (0.01, 4), (0.001, 6), (0.1, 8):
                line = [build.__name__, share, moments]
                for method in "polynomial", "lp":
                    law, seconds = timed(lambda: build(share, moments, method), 3)  # noqa: B023
                    line += [law.shift or law.variance - 1, law.chi_square, 1000 * seconds]
                yield line

    header = ["law", "eps or alpha", "moments", "polynomial: move", "χ²", "ms", "lp: move", "χ²", "ms"]
    table("The move is the shift, or the variance less 1", header, lines())


def hermite(n: int = 50_000, d: int = 10, seeds: int = 100) -> None:
    def lines() -> Lines:
        for name, law in experiment_laws().items():
            degrees = range(1, law.moments + 2)
            rejected, overlaps = np.zeros(len(degrees), int), []
            for rng in map(np.random.default_rng, range(seeds)):
                instance = hardness.hidden_direction(law, d, rng)
                X = instance.sample(n, rng)
                outcomes = [hardness.hermite_test(X, degree, rng=rng) for degree in degrees]
                rejected += [outcome.rejected for outcome in outcomes]
                overlaps.append(abs(outcomes[-1].direction @ instance.direction))
            first, matched = law.hermite_coefficients(degrees[-1])[-1], ", ".join(map(str, rejected[:-1]))
            yield [name, matched, degrees[-1], first, rejected[-1], np.median(overlaps)]

    header = ["law", "rejections at degrees 1 to m", "m + 1", "its coefficient", "rejections", "median cosine to v"]
    table(f"Hermite tests at level 0.05, n={n:,}, d={d}, {seeds} seeds", header, lines())


def radius(n: int = 20_000, d: int = 10, seeds: int = 10) -> None:
    def trial(law: hardness.Law, rng: np.random.Generator) -> list[float]:
        instance = hardness.hidden_direction(law, d, rng)
        X = instance.sample(n, rng)
        good = instance.good_rows(X, rng)
        fit = sr.robust_mean(X, max(law.eps, (1 + np.sum(~good)) / n), covariance=instance.inlier_covariance, rng=rng)
        metric = (fit.mean, fit.covariance)
        to_good = sr.distances.mahalanobis((X[good].mean(axis=0), 1), metric)
        to_truth = sr.distances.mahalanobis((instance.inlier_mean, 1), metric)
        moment = sr.certify_moments(X[good], fit.assumption.degree, covariance=fit.covariance).upper
        holds = bool(sr.verify(fit.certificate, X)) and to_good <= fit.radius
        widened = fit.radius + fit.sampling_error + fit.deletion_error
        return [to_good, fit.radius, to_truth, widened, moment <= fit.assumption.bound, holds, to_truth <= widened]

    def lines() -> Lines:
        for build, *arguments in [
            (hardness.shifted_mean, 0.01, 4),
            (hardness.shifted_mean, 0.05, 2),
            (hardness.shifted_mean, 0.05, 6),
            (hardness.shifted_mean, 0.2, 4),
            (hardness.rescaled_variance, 0.05, 4),
            (hardness.three_bumps, 0.1),
        ]:
            law = build(*arguments)
            trials = np.array([trial(law, np.random.default_rng(seed)) for seed in range(seeds)])
            name = f"{build.__name__}({', '.join(map(str, arguments))})"
            yield [name, *np.median(trials[:, :4], axis=0), *trials[:, 4:].sum(axis=0).astype(int)]

    header = [
        "law",
        "error to good rows",
        "radius",
        "error to μ",
        "widened",
        "assumption met",
        "radius holds",
        "widened holds",
    ]
    table(f"robust_mean, n={n:,}, d={d}, medians of {seeds} seeds", header, lines())


def bounds() -> None:
    def query_lines() -> Lines:
        for name, law in {
            "shifted_mean(0.01, 4)": hardness.shifted_mean(0.01, 4),
            "rescaled_variance(0.01, 6)": hardness.rescaled_variance(0.01, 6),
            "three_bumps(0.1)": hardness.three_bumps(0.1),
            "hidden_cluster(0.01, 4)": hardness.hidden_cluster(0.01, 4),
        }.items():
            for d in 1000, 100_000:
                bound, seconds = timed(lambda: hardness.query_bound(law, d))  # noqa: B023
                yield [name, d, bound.mean_error or bound.covariance_error, bound.tolerance, bound.rows, 1000 * seconds]

    def sample_lines() -> Lines:
        for d in 10**2, 10**4, 10**6, 10**8:
            bound, seconds = timed(lambda: hardness.mean_testing_bound(0.01, d, 4))  # noqa: B023
            yield [d, float(bound.rows), bound.noiseless_rows, 1000 * seconds]

    table("With 1e12 queries", ["law", "d", "error", "tolerance", "rows", "ms"], query_lines())
    table(
        "Testing, eps=0.01 and 4 moments", ["d", "rows that cannot do", "noiseless rows that do", "ms"], sample_lines()
    )


def queries(n: int = 200_000, d: int = 10) -> None:
    def lines() -> Lines:
        rng = np.random.default_rng(0)
        clean, bad = rng.standard_normal((n, d)), np.arange(n)[:, None] < n // 10
        hard = hardness.hidden_direction(hardness.shifted_mean(0.1, 4), d, rng)
        # Every source has mean zero, so the adversary's answers for N(0, I) pull away from the inliers.
        sources = {f"cluster at {far}": (clean + (bad - 0.1) * far / d**0.5, -0.1 * far / d**0.5) for far in (2, 5)}
        sources["shifted_mean(0.1, 4)"] = hard.sample(n, rng), hard.inlier_mean
        for name, (X, mean) in sources.items():
            for kind in hardness.SampledOracle, hardness.AdversarialOracle:
                for tolerance in 1e-2, 1e-4:
                    fit, seconds = timed(lambda: hardness.query_filter(kind(X, tolerance, rng), 0.1))  # noqa: B023
                    errors = [np.linalg.norm(estimate - mean) for estimate in (X.mean(axis=0), fit.mean)]
                    yield [name, kind.__name__, tolerance, *errors, fit.cuts, fit.queries, seconds]

    header = ["source", "oracle", "tolerance", "plain error", "filter's error", "cuts", "queries", "seconds"]
    table(f"query_filter, eps=0.1, n={n:,}, d={d}", header, lines())


def means(d: int = 100, eps: float = 0.05, seeds: int = 400) -> None:
    def draw(n: int, shift: float, drag: float, rng: np.random.Generator) -> np.ndarray:
        """Rows of mean `shift` along one axis, of which a share eps is moved so that the mean changes by `drag`."""
        X = rng.standard_normal((n, d))
        X[:, 0] += shift
        X[: int(eps * n), 0] += drag / eps
        return X

    def lines() -> Lines:
        for name, n, shift, drag in [
            ("N(0, I)", 200, 0, 0),
            ("shift 0.5", 200, 0.5, 0),
            ("shift 0.5, mean cancelled", 200, 0.5, -0.5),
            ("shift 0.5, mean cancelled", 2000, 0.5, -0.5),
            ("shift 1, mean cancelled", 2000, 1, -1),
            ("no shift, mean dragged by 0.5", 2000, 0, 0.5),
        ]:
            rejected = np.zeros(3, int)
            for rng in map(np.random.default_rng, range(seeds)):
                X = draw(n, shift, drag, rng)
                rejected[0] += hardness.noiseless_mean_test(X).rejected
                rejected[1] += hardness.robust_mean_test(X, rng=rng).rejected
                rejected[2] += hardness.tolerant_mean_test(X, eps, rng=rng).rejected
            yield [name, n, *(rejected / seeds)]

    header = ["rows", "n", "noiseless", "robust", "tolerant"]
    table(f"Share rejected at level 0.05, d={d}, eps={eps}, {seeds} seeds", header, lines())


if __name__ == "__main__":
    TABLES = {function.__name__: function for function in (laws, hermite, radius, bounds, queries, means)}
    for chosen in sys.argv[1:] or TABLES:
        TABLES[chosen]()
