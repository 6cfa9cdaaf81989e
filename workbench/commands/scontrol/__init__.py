"""The scontrol command and its subcommands."""
