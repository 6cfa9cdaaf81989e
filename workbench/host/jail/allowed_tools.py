"""The ordinary Unix tools that a real shell may use."""

PROGRAM_FOLDERS = ("/usr/bin", "/bin")
SYSTEM_FOLDERS = (*PROGRAM_FOLDERS, "/usr/sbin", "/sbin")

# These tools are common on Linux, and their output does not depend on the site. Any other program needs a
# stub even if it is installed, because `df`, `ps` or `kubectl` would describe the user's computer.
_REAL_TOOLS = """
    [ awk base32 base64 basename bash bc bzip2 cat chgrp chmod chown cksum cmp column comm cp csplit cut
    dash date dd diff dirname du echo egrep env expand expr false fgrep find flock fmt fold gawk getopt grep
    gunzip gzip head hexdump install join jq ln ls md5sum mkdir mkfifo mktemp mv nice nl nohup numfmt od paste
    perl printenv printf pwd python3 readlink realpath rev rm rmdir sed seq setsid sh sha1sum sha256sum
    sha512sum shuf sort split stat stdbuf sync tac tail tar tee test timeout touch tr true truncate tsort uniq
    unlink uuidgen wc xargs xxd xz yes zcat
"""
REAL_TOOLS = frozenset(_REAL_TOOLS.split())

# The real versions would use the clock, host name and users of the user's computer, or wait in real time.
# The real chmod would take permissions away from root, because root is an ordinary user in the jail.
_SIMULATED_TOOLS = """
    sleep timeout flock date find ls stat chgrp chown hostname uname id whoami groups getent sudo logger which
    touch chmod
"""
SIMULATED_TOOLS = tuple(_SIMULATED_TOOLS.split())

_SLURM_PROGRAMS = """
    sacct sacctmgr sackd salloc sattach sbatch sbcast scancel scontrol scrontab scrun sdiag sh5util sinfo
    slurmctld slurmd slurmdbd slurmrestd slurmstepd sprio squeue sreport srun sshare sstat strigger sview
"""
SLURM_PROGRAMS = tuple(_SLURM_PROGRAMS.split())


def tool_name(word: str) -> str:
    """Strip a system folder from a program's path: /bin/sleep gives `sleep`. Other paths are unchanged."""
    folder, _, name = word.rpartition("/")
    return name if folder in SYSTEM_FOLDERS else word
