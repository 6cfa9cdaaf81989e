"""What happens when a script uses more than the scenario allows."""

MEGABYTE = 1 << 20


class HostLimitExceeded(Exception):
    """Ends the hook call. Its text is the finding."""

    @classmethod
    def for_setting(cls, what: str, key: str) -> "HostLimitExceeded":
        return cls(f"{what}. If that is meant, raise machine.limits.{key} in the scenario.")
