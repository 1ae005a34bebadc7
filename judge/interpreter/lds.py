"""A work-group's LDS, which finds races.

Two waves' accesses to a byte are ordered if the first wave waited for its access, and then signalled a barrier that
the second has passed. So each wave stamps a byte with the number of barriers that it had signalled when its access
was known to be over, and until then with a ticket that is above any such number.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from .syntax import Fault

ACCESS_IN_FLIGHT, TRANSFER_IN_FLIGHT = 1 << 24, 1 << 25


class Lds:
    def __init__(self, contents: np.ndarray, waves: int) -> None:
        self.bytes = contents
        self.stamps = {action: np.full((waves, len(contents)), -1, np.int32) for action in ("read", "write")}
        self.accesses = 0
        self.races: dict[str, set[int]] = defaultdict(set)
        """The bytes raced for, by kind."""

    def access(
        self, wave: int, passed: int, at: np.ndarray, data: np.ndarray | None, is_transfer: bool
    ) -> Callable[[int], None]:
        """Reads, or writes `data`, after `passed` barriers. Call the result with the barriers signalled at its end."""
        if len(at) and at.max() >= len(self.bytes):
            raise Fault("LDS address out of range")
        action = "read" if data is None else "write"
        for earlier in ("write",) if data is None else ("write", "read"):
            stamps = self.stamps[earlier][:, at]
            unordered = stamps >= passed
            # A wave's own accesses are in order, except that a transfer from memory lands when it will.
            unordered[wave] = (stamps[wave] >= TRANSFER_IN_FLIGHT) & (not is_transfer)
            if action == earlier:
                unordered &= self.bytes[at] != data  # Waves may write the same value.
            if unordered.any():
                self.races[f"{action} after {earlier}"].update(at[unordered.any(0)].tolist())
        if data is not None:
            self.bytes[at] = data
        return self.stamp(self.stamps[action][wave], at, is_transfer)

    def stamp(self, stamps: np.ndarray, at: np.ndarray, is_transfer: bool) -> Callable[[int], None]:
        self.accesses += 1
        ticket = (TRANSFER_IN_FLIGHT if is_transfer else ACCESS_IN_FLIGHT) + self.accesses
        stamps[at] = ticket

        def finish(signalled: int) -> None:
            stamps[at[stamps[at] == ticket]] = signalled

        return finish
