"""The window's request to the upgrade server."""

from msgspec import Struct

from workbench.upgrade.versions import Versions


class CheckUpgrade(Struct, frozen=True):
    """It is answered by `UpgradeProgress` messages, and then by `UpgradeResult` or `RequestFailed`."""

    paths: list[bytes]  # The scenarios of one project, or else its folder or script.
    old: Versions
    new: Versions
