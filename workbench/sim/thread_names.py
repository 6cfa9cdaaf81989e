"""Unique names for live threads, because users and journals identify a thread by its name."""

from heapq import heappop, heappush


class ThreadNames:
    """Allocates a unique name for each live thread."""

    def __init__(self) -> None:
        self._taken: dict[str, tuple[str, int]] = {}  # Maps each name in use to its base name and number.
        self._highest: dict[str, int] = {}
        self._free: dict[str, list[int]] = {}  # Heaps of released numbers, since there can be thousands.

    def allocate(self, base_name: str) -> str:
        """Return the base name if it is free, or else the first free one of "NAME (2)", "NAME (3)", etc."""
        name, number = base_name, 1
        while name in self._taken:
            if free := self._free.get(base_name):
                number = heappop(free)
            else:
                number = self._highest[base_name] = self._highest.get(base_name, 1) + 1
            name = f"{base_name} ({number})"
        self._taken[name] = base_name, number
        return name

    def release(self, name: str) -> None:
        base_name, number = self._taken.pop(name)
        if number > 1:
            heappush(self._free.setdefault(base_name, []), number)
