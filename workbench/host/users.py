"""The users and groups, which are the same on every host."""

from collections.abc import Iterable

from workbench.project.settings import User

LOGIN_SHELL = "/bin/bash"
_DEFAULT_USERS = (User("root", 0, 0), User("alice", 1000, 1000), User("bob", 1001, 1001))
_FIRST_FREE_GID = 5000
_NOBODY = 65534
_SLURM_UID = 64030  # Debian's uid for slurm. It is used if the scenario does not define the SlurmUser.


def home_of(user: User) -> str:
    return "/root" if user.uid == 0 else f"/home/{user.name}"


class UserDatabase:
    """The default users, the scenario's users and their groups."""

    def __init__(self, extra: Iterable[User]) -> None:
        self.by_name = {user.name: user for user in (*_DEFAULT_USERS, *extra)}
        self.gids = {user.name: user.gid for user in self.by_name.values()}
        others = [group for user in self.by_name.values() for group in user.groups if group not in self.gids]
        self.gids |= {group: _FIRST_FREE_GID + n for n, group in enumerate(dict.fromkeys(others))}

    def add_if_missing(self, user: User) -> None:
        self.by_name.setdefault(user.name, user)
        self.gids.setdefault(user.name, user.gid)

    def slurm_user(self, name: str) -> User:
        """Return the user that the SlurmUser setting names, and add it if the scenario does not list it."""
        user = self.find(name) or User(name, _SLURM_UID, _SLURM_UID)
        self.add_if_missing(user)
        return user

    def find(self, name_or_uid: str | int) -> User | None:
        key = str(name_or_uid)
        return self.by_name.get(key) or next((u for u in self.by_name.values() if str(u.uid) == key), None)

    def find_group(self, name_or_gid: str | int) -> str | None:
        key = str(name_or_gid)
        return key if key in self.gids else next((g for g, n in self.gids.items() if str(n) == key), None)

    def groups_of(self, user: User) -> dict[str, int]:
        """Return the user's group ids by name, with the primary group first."""
        primary = self.find_group(user.gid) or str(user.gid)
        return {primary: user.gid} | {group: self.gids[group] for group in user.groups}

    def owner(self, name: str) -> User:
        """Return the user for a file's owner, which may be a uid that belongs to no known user."""
        number = int(name) if name.isdecimal() else _NOBODY
        return self.find(name) or User(name, number, number)

    def group_of(self, owner: str, group: str = "") -> str:
        """Return the name of a file's group. An empty `group` stands for the owner's primary group."""
        if group:
            return group
        gid = self.owner(owner).gid
        return self.find_group(gid) or str(gid)

    def gid_of(self, group: str) -> int:
        """Return the id of a file's group, which may be a number that belongs to no known group."""
        return self.gids.get(group, int(group) if group.isdecimal() else _NOBODY)

    def members(self, group: str) -> list[str]:
        return [user.name for user in self.by_name.values() if group in user.groups]

    def passwd_line(self, user: User) -> str:
        return f"{user.name}:x:{user.uid}:{user.gid}:{user.name}:{home_of(user)}:{LOGIN_SHELL}\n"

    def group_line(self, group: str) -> str:
        return f"{group}:x:{self.gids[group]}:{','.join(self.members(group))}\n"

    def passwd_file(self) -> str:
        return "".join(map(self.passwd_line, self.by_name.values()))

    def group_file(self) -> str:
        return "".join(map(self.group_line, self.gids))
