"""The frame around the panels: actions, menus, toolbar, docks, status bar and notices."""
