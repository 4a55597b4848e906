"""How much weight the filter may take."""

from dataclasses import dataclass

from sosrobust.estimators.filtering.loop import Branch

# Taking the bad rows takes about this much more than their own weight, since some inliers lie among them.
OVERLAP = 1.2


def removable(eps: float) -> float:
    """The most weight that the filter takes: a good row for each bad one, and never a majority."""
    return min(2 * eps, 0.5)


def plausible(eps: float, count: float) -> float:
    """The most weight that bad rows can account for, when eps is only their expected share."""
    return min(OVERLAP * eps + 2 * (eps / count) ** 0.5, removable(eps))


@dataclass(frozen=True)
class Budget:
    """A share `eps` of `count` rows may be bad. Each method gives the weight that may still go, with `mass` left."""

    eps: float
    count: float

    def within(self, share: float, mass: float) -> float:
        """Before this share of the weight has gone."""
        return mass - (1 - share) * self.count

    def at_most(self, mass: float) -> float:
        """By any action."""
        return self.within(removable(self.eps), mass)

    def for_cuts(self, branch: Branch, mass: float) -> float:
        """What cuts take is mostly bad, so they have eps to themselves, whatever the other actions have taken."""
        otherwise = branch.subset.frame.rows.count * sum(step.removed for step in branch.rounds if step.action != "cut")
        return min(self.within(plausible(self.eps, self.count), mass) + otherwise, self.at_most(mass))

    def for_refinement(self, branch: Branch, mass: float) -> float:
        """As much as the bad rows that may remain can account for."""
        still_bad = max(self.within(self.eps, mass) + branch.collateral, 0) / self.count
        return min(plausible(still_bad, self.count) * self.count, self.at_most(mass))
