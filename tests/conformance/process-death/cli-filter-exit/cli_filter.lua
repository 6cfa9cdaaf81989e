os.exit(7)
