"""The error for a script that exceeds a resource limit on a simulated host."""

MEGABYTE = 1 << 20


class HostLimitExceeded(Exception):
    """A script exceeded a limit. This ends the hook call, and the message is reported as a finding."""

    @classmethod
    def for_setting(cls, what: str, key: str) -> "HostLimitExceeded":
        return cls(f"{what}. If this is intended, increase machine.limits.{key} in the scenario.")
