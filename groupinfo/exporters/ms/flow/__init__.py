"""Calls, branches and loops, in the forms that the runtime runs."""
