"""Formats the output of `scontrol show burst`."""

from collections import Counter
from collections.abc import Iterator

from workbench.plugins.burst_buffer.buffer import Buffer
from workbench.plugins.burst_buffer.conf import BufferConf
from workbench.plugins.burst_buffer.pools import BufferPools
from workbench.plugins.burst_buffer.sizes import format_size
from workbench.slurm.releases import Behaviour, Release
from workbench.slurm.times import format_timestamp


def burst_lines(
    conf: BufferConf, pools: BufferPools, allocated: list[Buffer], release: Release
) -> Iterator[str]:
    yield "Name=lua DefaultPool=(null) Granularity=1 TotalSpace=0 FreeSpace=0 UsedSpace=0"
    for index, (name, pool) in enumerate(pools.by_name.items()):
        sizes = {
            "Granularity": pool.granularity,
            "TotalSpace": pool.total,
            "FreeSpace": max(0, pool.total - pool.unfree),
            "UsedSpace": pool.used,
        }
        yield f"  PoolName[{index}]={name} " + " ".join(
            f"{key}={format_size(size)}" for key, size in sizes.items()
        )
    yield f"  Flags={','.join(conf.flags)}"
    if release.has(Behaviour.BURST_BUFFER_POLLS_STAGING):
        yield f"  PollInterval={conf.seconds['PollInterval']}"
    timeouts = ("StageInTimeout", "StageOutTimeout", "ValidateTimeout", "OtherTimeout")
    yield "  " + " ".join(f"{key}={conf.seconds[key]}" for key in timeouts)
    if users := conf.allow_users or conf.deny_users:
        yield f"  {'Allow' if conf.allow_users else 'Deny'}Users={','.join(users)}"
    yield "  GetSysState=(null)"
    yield "  GetSysStatus=(null)"
    if not allocated:
        return
    by_user: Counter[str] = Counter()
    yield "  Allocated Buffers:"
    for buffer in allocated:
        user = f"{buffer.job.user.name}({buffer.job.user.uid})"
        by_user[user] += buffer.charge or 0
        yield (
            f"    JobID={buffer.job.id} CreateTime={format_timestamp(buffer.created)} "
            f"Pool={buffer.pool or '(null)'} Size={format_size(buffer.charge or 0)} "
            f"State=allocated UserID={user}"
        )
    yield "  Per User Buffer Use:"
    yield from (f"    UserID={user} Used={format_size(size)}" for user, size in by_user.items())
