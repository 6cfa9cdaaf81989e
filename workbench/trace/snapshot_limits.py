"""How much of a Lua value an event records."""

MAX_SNAPSHOT_ENTRIES = 200  # This limit applies to each table.
MAX_SNAPSHOT_VALUES = 1000  # This limit applies to a whole snapshot.
