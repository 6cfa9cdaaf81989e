"""The sacctmgr command, which shows and changes the accounting database."""
