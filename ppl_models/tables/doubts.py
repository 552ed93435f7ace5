"""What in the table itself should temper a verdict, whatever the fit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Doubt:
    reason: str
    next_step: str
    serious: bool = True
