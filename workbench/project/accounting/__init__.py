"""The accounting database (accounts, users, associations and QOS), and the file that stores it."""
