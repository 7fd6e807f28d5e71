"""Errors whose message is written for the person who caused them."""


class UserError(Exception):
    pass


class NotFound(UserError):
    """Raised alike for what is missing and for what the caller may not see."""


class Forbidden(UserError):
    """The caller's role does not allow this, whatever the object."""


class Throttled(UserError):
    pass
