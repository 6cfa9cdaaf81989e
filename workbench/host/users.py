"""The users and groups that every host knows."""

from collections.abc import Iterable

from workbench.project.settings import User

_USUAL = (User("root", 0, 0), User("alice", 1000, 1000), User("bob", 1001, 1001))
_FIRST_FREE_GID = 5000


def home_of(user: User) -> str:
    return "/root" if user.uid == 0 else f"/home/{user.name}"


class UserDatabase:
    def __init__(self, extra: Iterable[User]) -> None:
        self.by_name = {user.name: user for user in (*_USUAL, *extra)}
        self.gids = {user.name: user.gid for user in self.by_name.values()}
        others = [group for user in self.by_name.values() for group in user.groups if group not in self.gids]
        self.gids |= {group: _FIRST_FREE_GID + n for n, group in enumerate(dict.fromkeys(others))}

    def add_if_missing(self, user: User) -> None:
        """Know a user whom only slurm.conf names: the SlurmUser."""
        self.by_name.setdefault(user.name, user)
        self.gids.setdefault(user.name, user.gid)

    def find(self, name_or_uid: str | int) -> User | None:
        key = str(name_or_uid)
        return self.by_name.get(key) or next((u for u in self.by_name.values() if str(u.uid) == key), None)

    def find_group(self, name_or_gid: str | int) -> str | None:
        key = str(name_or_gid)
        return key if key in self.gids else next((g for g, n in self.gids.items() if str(n) == key), None)

    def groups_of(self, user: User) -> dict[str, int]:
        """The user's own group first."""
        own = self.find_group(user.gid) or str(user.gid)
        return {own: user.gid} | {group: self.gids[group] for group in user.groups}

    def owner(self, name: str) -> User:
        """A file's owner, who may be a bare number."""
        number = int(name) if name.isdecimal() else 65534
        return self.find(name) or User(name, number, number)

    def members(self, group: str) -> list[str]:
        return [user.name for user in self.by_name.values() if group in user.groups]

    def passwd_line(self, user: User) -> str:
        return f"{user.name}:x:{user.uid}:{user.gid}:{user.name}:{home_of(user)}:/bin/bash\n"

    def group_line(self, group: str) -> str:
        return f"{group}:x:{self.gids[group]}:{','.join(self.members(group))}\n"

    def passwd_file(self) -> str:
        return "".join(map(self.passwd_line, self.by_name.values()))

    def group_file(self) -> str:
        return "".join(map(self.group_line, self.gids))
