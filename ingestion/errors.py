NEEDS_PASSWORD = "needs a password to open. Save a copy without one, and upload that."


class ParseError(Exception):
    """A file cannot be read. The message is for the person who uploaded it: the cause, then what to do.

    A parser words it to follow the file's name ("is damaged. ..."), which `extract` puts in front.
    """


class ReaderCrashed(ParseError):
    """The reader's process died, perhaps through no fault of the file."""
