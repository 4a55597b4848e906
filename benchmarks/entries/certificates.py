"""Moment certificates"""

import base64
import json
import tempfile
from pathlib import Path

import numpy as np
from moments import by_cvxpy, moment_matrix
from samples import SIZES, majority

import sosrobust as sr
from entries import Entry, floor, peer
from sosrobust.files import write_atomically

__all__ = ["SIZES", "entries"]


def entries(size):
    X = majority(size)
    result = sr.certify_moments(X)
    certificate, dual, matrix = result.certificate, result.pseudoexpectation, moment_matrix(X, 4)[0]
    yield Entry("certify_moments", lambda: sr.certify_moments(X), peer("cvxpy + SCS", lambda: by_cvxpy(X, 4)))

    def unchecked():
        return np.linalg.eigvalsh(moment_matrix(X, 4)[0])

    yield Entry("verify", lambda: sr.verify(certificate, X), floor("the moment matrix and its spectrum", unchecked))
    product = floor("the moment matrix", lambda: moment_matrix(X, 4))
    yield Entry("rounding.scores", lambda: sr.rounding.scores(dual, X), product)
    spectrum = floor("an eigendecomposition", lambda: np.linalg.eigh(matrix))
    yield Entry("rounding.directions", lambda: sr.rounding.directions(dual), spectrum)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "proof.json")
        certificate.save(path)
        document = json.loads(path.read_bytes())
        writing = floor("json.dumps, and a synced write", lambda: write_atomically(path, dumps(document)))
        yield Entry("Certificate, save", lambda: certificate.save(path), writing)
        reading = floor("json.loads, and base64", lambda: json.loads(path.read_bytes(), object_hook=unpacked))
        yield Entry("Certificate, load", lambda: sr.Certificate.load(path), reading)


def unpacked(members):
    return base64.b64decode(members["base64"]) if "base64" in members else members


def dumps(document):
    return json.dumps(document).encode()
