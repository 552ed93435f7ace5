"""A category's levels as the layers see them, kept so that a new level can be averaged over them."""

from dataclasses import dataclass
from typing import Self

from ppl_models.arrays import Array
from ppl_models.model.terms.base import Blueprint, Term


@dataclass(frozen=True, eq=False)
class KnownLevels(Term):
    """The features of each of a category's levels. It has no weights."""

    feature: int  # The category's first. A new level has zero in all of its features.
    codes: Array  # (feature, level)

    @classmethod
    def all_of(cls, blueprint: Blueprint) -> list[Self]:
        return [cls(*each) for each in blueprint.categories]

    @property
    def features(self) -> slice:
        """Where the category lies among the features."""
        return slice(self.feature, self.feature + len(self.codes))
