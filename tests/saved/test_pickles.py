"""Results that version 0.1.0 fitted to 120 generated rows and pickled, beside the answers that it got from them."""

import pickle
from pathlib import Path

import numpy as np

import sosrobust as sr


def test_results_pickled_by_the_first_release_still_work():
    saved = pickle.loads(Path(__file__).with_name("results-0.1.0.pickle").read_bytes())
    X, results, answers = saved["X"], saved["results"], saved["answers"]
    np.testing.assert_allclose(results["gaussian"].scores(X), answers["scores"])
    np.testing.assert_allclose(results["mixture"].log_density(X), answers["density"])
    for certificate in results["mean"].certificate, results["gaussian"].certificate, *results["list"].certificates:
        assert sr.verify(certificate, X)
    assert all(bound.upper > 0 for bound in results["clustering"].certify(0))
