"""Interval arithmetic, with which the water balance propagates measurement errors."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Interval:
    """The closed range of values from `low` to `high`."""

    low: float
    high: float

    def __add__(self, other: "Interval") -> "Interval":
        return Interval(self.low + other.low, self.high + other.high)

    def __sub__(self, other: "Interval") -> "Interval":
        return Interval(self.low - other.high, self.high - other.low)

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high

    @property
    def midpoint(self) -> float:
        """The mean of the bounds."""
        return (self.low + self.high) / 2

    @property
    def radius(self) -> float:
        """The distance from the midpoint to either bound."""
        return (self.high - self.low) / 2

    def overlaps(self, other: "Interval") -> bool:
        """Return whether the two intervals have a value in common."""
        return self.low <= other.high and other.low <= self.high

    def widen(self, margin: float) -> "Interval":
        """Return the interval with each bound moved outwards by `margin`."""
        return Interval(self.low - margin, self.high + margin)

    def merge(self, other: "Interval") -> "Interval":
        """Return the smallest interval that contains both."""
        return Interval(min(self.low, other.low), max(self.high, other.high))
