"""Static analysis: follows a script's values from the hooks' parameters to where they are used."""
