"""A run under the window's control: pausing, stepping, looking and acting."""
