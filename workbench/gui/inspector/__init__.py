"""The Call and Variables panels, which show the details of one hook call."""
