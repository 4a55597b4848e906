"""Clustering with one Boolean variable per row, in the manner of Bakshi and Kothari, in one dimension.

The w_i select one cluster's worth of rows whose differences are hypercontractive and anti-concentrated. Both axioms
are relative to the selection's own variance, so no cluster's scale is given. Of all such pseudoexpectations the
program takes the one with the least |Ẽ w|, which spreads over every cluster. Rounding picks a row i, and keeps the
rows j with Ẽ w_i·w_j at least half of Ẽ w_i.

The paper states anti-concentration through a polynomial of high degree. With four rows to a cluster it can be stated
outright, at degree 4: no selected pair is much closer than a typical one.
"""

from itertools import combinations

import sympy

import sosrobust as sr

SIZE = 4
# Four evenly spaced rows have differences of kurtosis 2.3, and a closest pair at 0.4 of the mean square.
KURTOSIS, CLOSEST = 3, 0.25

rows = [-1.03, -1.01, -0.99, -0.97, 0.8, 0.9, 1.02, 1.13, 3.0]
w, norm = sympy.symbols(f"w:{len(rows)}"), sympy.Symbol("norm")
pairs = [(w[i] * w[j], (rows[i] - rows[j]) ** 2) for i, j in combinations(range(len(rows)), 2)]
second, fourth = (2 * sum(both * square**k for both, square in pairs) / SIZE**2 for k in (1, 2))

program = sr.PseudoexpectationProgram(
    [*w, norm],
    order=2,
    equalities=[*(w_i**2 - w_i for w_i in w), sum(w) - SIZE],
    inequalities=[KURTOSIS * second**2 - fourth, *(both * (square - CLOSEST * second) for both, square in pairs)],
)
# By the Schur complement, Ẽ norm >= |Ẽ w|².
column = sympy.Matrix(w)
program.require_semidefinite(sympy.Matrix([[sympy.Matrix([norm]), column.T], [column, sympy.eye(len(w))]]))
program.minimize(norm)
solution = sr.solve(program, accuracy=1e-5, prove=False)

together, left, clusters = solution.pseudoexpectation.moment_matrix(w), set(range(len(rows))), []
for _ in range(2):
    i = max(left, key=lambda row: together[row, row])
    clusters.append(sorted(j for j in left if together[i, j] >= together[i, i] / 2))
    left -= set(clusters[-1])
print(f"{solution.status.value}: clusters {sorted(clusters)}, and rows left out {sorted(left)}")
assert sorted(clusters) == [[0, 1, 2, 3], [4, 5, 6, 7]]
