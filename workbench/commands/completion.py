"""Completes the names and arguments of the simulated commands in the window's console."""

from workbench.commands.catalog import COMMANDS
from workbench.commands.sacctmgr import sacctmgr
from workbench.commands.scontrol import job_keys, scontrol, show, update

_UPDATE_KEYS = {
    "jobid": tuple(key.name for key in job_keys.JOB_KEYS),
    **{keys[0].lower(): keys for keys in (update.NODE_KEYS, update.PARTITION_KEYS, update.HRES_KEYS)},
}


def completions(previous_words: list[str]) -> list[str]:
    """Return the words that can follow these complete words on a command line."""
    if not previous_words:
        return list(COMMANDS)
    if previous_words[0] not in COMMANDS:
        return []
    flags = COMMANDS[previous_words[0]].flags
    words = _next_words([word.lower() for word in previous_words if not word.startswith("-")])
    return words + [f"--{flag.name}" + "=" * (flag.value[:1] not in ("", "[")) for flag in flags]


def _next_words(words: list[str]) -> list[str]:
    match words:
        case ["scontrol"]:
            return [verb for verb, *_ in scontrol.SUBCOMMANDS]
        case ["scontrol", "show"]:
            return [subject for subject, *_ in show.ENTITIES]
        case ["scontrol", "update"]:
            return [f"{keys[0]}=" for keys in _UPDATE_KEYS.values()]
        case ["scontrol", "update", first, *_]:
            return [f"{key}=" for key in _UPDATE_KEYS.get(first.partition("=")[0], ())[1:]]
        case ["sacctmgr"]:
            return list(sacctmgr.SUBCOMMANDS)
        case ["sacctmgr", _]:
            return list(sacctmgr.ENTITIES)
    return []
