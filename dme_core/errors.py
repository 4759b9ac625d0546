"""The errors that callers are meant to catch."""


class InputError(ValueError):
    """Something that the user can mend. The message names the column, row or term."""


class Cancelled(Exception):
    """Raised by a progress callback to stop a running computation."""
