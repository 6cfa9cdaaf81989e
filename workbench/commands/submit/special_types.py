"""The value types of rarely used job options, and the checks that depend on who gives an option."""

import re
from collections.abc import Callable

from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.value_types import BadOptionValue, ValueType, read_count
from workbench.slurm import times
from workbench.slurm.releases import DEFAULT_RELEASE
from workbench.slurm.tres import is_valid_binding, is_valid_frequency
from workbench.util.text import split_commas

_PROFILES = ("Energy", "Lustre", "Network", "Task")
_SAMPLING_INTERVAL = re.compile(r"(^|energy=|filesystem=|network=|task=)\s*[0-9]", re.IGNORECASE)
_MEMORY_BINDINGS = {
    "v": "verbose", "verbose": "verbose", "q": "", "quiet": "", "p": "prefer", "prefer": "prefer",
    "no": "none", "none": "none", "rank": "rank", "local": "local", "map_mem": "map_mem", "mapmem": "map_mem",
    "mask_mem": "mask_mem", "maskmem": "mask_mem",
}  # fmt: skip
_CPU_BINDING = re.compile(
    r"help|q(uiet)?|v(erbose)?|one_thread|no(ne)?|rank(_ldom)?|(socket|core|thread|ldom)s?"
    r"|(map|mask)_?(cpu|ldom).*",
    re.IGNORECASE,
)
_MAX_UINT16 = 0xFFFF


def _binding_items(text: str) -> list[str]:
    """Split the value of --cpu-bind or --mem-bind at each comma that is not inside a list of numbers."""
    return re.split(r",(?![0-9a-fA-FxX*]+(?:,|$))", text)


def _read_memory_binding(text: str, _now: int) -> str:
    flags, policy = set(), ""
    for item in _binding_items(text):
        word, _, numbers = item.replace("=", ":").partition(":")
        if (name := _MEMORY_BINDINGS.get(word.lower())) is None:
            raise BadOptionValue(f'unrecognized --mem-bind argument "{item}"')
        if name.endswith("_mem") and not numbers:
            raise BadOptionValue(f'missing list for "--mem-bind={name}:<list>"')
        if name in ("verbose", "prefer"):
            flags.add(name)
        elif name:
            policy = f"{name}:{numbers}".removesuffix(":")
        else:
            flags.discard("verbose")
    return ",".join(filter(None, (*sorted(flags, reverse=True), policy))) or "unset"


def unknown_cpu_binding(text: str) -> str | None:
    return next((item for item in _binding_items(text) if not _CPU_BINDING.fullmatch(item)), None)


def _read_profile(text: str, _now: int) -> str:
    if "none" in text.lower():
        return "None"
    if not (names := [name for name in _PROFILES if re.search(f"all|{name}", text, re.IGNORECASE)]):
        raise BadOptionValue(f"invalid --profile={text} option")
    return ",".join(names)


def _read_sampling_intervals(text: str, _now: int) -> str:
    if invalid := [item for item in split_commas(text) if not _SAMPLING_INTERVAL.search(item)]:
        raise BadOptionValue("\n".join(f"Invalid --acctg-freq specification: {item}" for item in invalid))
    return text


def _read_gpu_frequency(text: str, _now: int) -> str:
    if not is_valid_frequency(f"gpu:{text}"):
        raise BadOptionValue(f"Invalid --gpu-freq argument: gpu:{text}")
    return text


def _read_memory_update(text: str, _now: int) -> str:
    margin, separator, delay = text.partition("@")
    if not separator:
        raise BadOptionValue("--mem-update requires MARGIN@DELAY format")
    minutes = times.parse_minutes(delay)
    if not (_up_to(_MAX_UINT16)(margin, 0) and 0 < minutes <= _MAX_UINT16):
        raise BadOptionValue
    return f"{int(margin)}@{minutes}"


def _up_to(highest: int) -> Callable[[str, int], int]:
    def read(text: str, _now: int) -> int:
        if not re.fullmatch("[0-9]{1,5}", text) or int(text) > highest:
            raise BadOptionValue
        return int(text)

    return read


def _read_zero_or_one(text: str, _now: int) -> int:
    if (number := read_count(text, minimum=0)) > 1:
        raise BadOptionValue
    return number


def _read_no_kill(text: str, _now: int) -> str:
    if text.lower() not in ("set", "off", "no"):
        raise BadOptionValue
    return "set" if text.lower() == "set" else "unset"


def check_in_context(command: CommandInvocation, name: str, text: str) -> None:
    """Raise BadOptionValue if this user, this command or slurm.conf does not allow the option's value."""
    conf, words = command.controller.conf, split_commas(text.lower())
    match name:
        case "uid" | "gid" if command.user.uid != 0:
            raise BadOptionValue("{} only permitted by root user")
        case "slurmd-debug" if not command.by_operator and text.lower() not in ("error", "2"):
            slurm_user = command.controller.process.user.name
            raise BadOptionValue(f"Use of {{}} is allowed only for root and SlurmUser({slurm_user})")
        case "gpu-bind" if not is_valid_binding(f"gres/gpu:{text}", DEFAULT_RELEASE):
            raise BadOptionValue(f"Invalid --gpu-bind argument: {text}")
        case "gres-flags" if "allow-task-sharing" in words and command.name != "srun":
            raise BadOptionValue("--gres-flags=allow-task-sharing is only used with srun.")
        case "gres-flags" if "one-task-per-sharing" in words:
            if "multiple_sharing_gres_pj" not in conf.options("SelectTypeParameters"):
                raise BadOptionValue(
                    "In order to use --gres-flags=one-task-per-sharing you must also have "
                    "SelectTypeParameters=MULTIPLE_SHARING_GRES_PJ in your slurm.conf"
                )


GPU_FREQUENCY = ValueType(_read_gpu_frequency)
MEMORY_BINDING = ValueType(_read_memory_binding)
MEMORY_UPDATE = ValueType(_read_memory_update)
NO_KILL = ValueType(_read_no_kill)
OOM_KILL_STEP = ValueType(_up_to(1))
PROFILE = ValueType(_read_profile)
RUNTIME = ValueType(lambda text, _now: "runtime/" + text.removeprefix("runtime/"))
SAMPLING_INTERVALS = ValueType(_read_sampling_intervals)
SEGMENT_SIZE = ValueType(_up_to(_MAX_UINT16), lambda size: str(size or "unset"))
ZERO_OR_ONE = ValueType(_read_zero_or_one)
