"""The project tree, and the commands that create, rename, delete and reopen files."""
