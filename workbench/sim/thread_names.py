"""People and journals tell threads apart by name, so no two that live at once may share one."""

from heapq import heappop, heappush


class ThreadNames:
    def __init__(self) -> None:
        self._taken: dict[str, tuple[str, int]] = {}  # Each with the name that was wanted, and its number.
        self._highest: dict[str, int] = {}
        self._free: dict[str, list[int]] = {}  # Heaps, since thousands of requests can be served at once.

    def allocate(self, wanted: str) -> str:
        """That name, or else the first free one of "NAME (2)", "NAME (3)" and so on."""
        name, number = wanted, 1
        while name in self._taken:
            if free := self._free.get(wanted):
                number = heappop(free)
            else:
                number = self._highest[wanted] = self._highest.get(wanted, 1) + 1
            name = f"{wanted} ({number})"
        self._taken[name] = wanted, number
        return name

    def release(self, name: str) -> None:
        wanted, number = self._taken.pop(name)
        if number > 1:
            heappush(self._free.setdefault(wanted, []), number)
