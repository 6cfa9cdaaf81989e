"""What happens when a script uses more than the scenario allows."""

MEGABYTE = 1 << 20


class LimitExceeded(Exception):
    """Ends the hook call. Its text is the finding."""

    @classmethod
    def of(cls, what: str, key: str) -> "LimitExceeded":
        return cls(f"{what}. If that is meant, raise machine.limits.{key} in the scenario.")
