"""The finding rules that apply to every plugin kind."""
