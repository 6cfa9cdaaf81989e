"""The jail: a bubblewrap sandbox in which a real `sh` runs the commands that are not simulated."""
