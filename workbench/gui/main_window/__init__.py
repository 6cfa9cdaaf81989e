"""The main window around the panels: its menus, toolbar, docks, status bar and notices."""
