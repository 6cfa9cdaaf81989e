"""The `OSError` that a simulated system call raises, with Linux's number and text."""

from workbench.slurm.linux import ERROR_NUMBERS, error_text


def failure(name: str) -> OSError:
    """Return the error with this errno name, such as "ENOENT"."""
    return OSError(ERROR_NUMBERS[name], error_text(ERROR_NUMBERS[name]))


def is_failure(error: OSError, name: str) -> bool:
    return error.errno == ERROR_NUMBERS[name]
