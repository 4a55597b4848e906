"""Commands, each in a new process"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from samples import ALPHA, EPS, SIZES, K, majority, minority, mixed

import sosrobust as sr
from entries import Entry, floor, peer

__all__ = ["SIZES", "entries"]
SCRIPT = "import numpy as np, sys, sklearn.{} as m; m.{}.fit(np.loadtxt(sys.argv[1], delimiter=','))"


def python(*words):
    """A call that runs Python with these arguments, and reports that process's peak memory (on Linux)."""

    def call():
        with subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, words
        return SimpleNamespace(peak_bytes=usage.ru_maxrss * 1024)

    return call


def entries(size):
    with tempfile.TemporaryDirectory() as folder:
        most, few, mixture, proof = (Path(folder, name) for name in ("most.csv", "few.csv", "mix.csv", "proof.json"))
        for path, rows in (most, majority(size)), (few, minority(size)), (mixture, mixed(size)):
            np.savetxt(path, rows, delimiter=",")
        sr.certify_moments(majority(size)).certificate.save(proof)

        def script(module, model, path):
            return peer(f"a script with {model.split('(')[0]}", python("-c", SCRIPT.format(module, model), path))

        def command(name, *words):
            return f"sosrobust {name}", python("-m", "sosrobust", name, *words)

        mcd = script("covariance", "MinCovDet()", most)
        yield Entry(*command("mean", most, "--eps", EPS), mcd)
        yield Entry(*command("gaussian", most, "--eps", EPS), mcd)
        kmeans = script("cluster", f"KMeans({round(2 / ALPHA)}, n_init=10)", few)
        yield Entry(*command("list-decode", few, "--alpha", ALPHA), kmeans)
        em = script("mixture", f"GaussianMixture({K}, n_init=10)", mixture)
        yield Entry(*command("mixture", mixture, "--eps", EPS, "-k", K), em)
        reading = python("-c", "import polars, sys; polars.read_csv(sys.argv[1]).to_numpy()", most)
        yield Entry(*command("verify", proof, most), floor("a script with polars.read_csv", reading))
    numpy = floor("import numpy", python("-c", "import numpy"))
    yield Entry("import sosrobust", python("-c", "import sosrobust"), numpy)
