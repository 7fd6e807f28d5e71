"""The one shape of an error. It is OpenAI's, so that their clients show the message."""

import logging

from django.http import JsonResponse
from pydantic import BaseModel, Field

from assistant.errors import Throttled, Unavailable, UserError
from assistant.outages import SERVER_FAULT, outage_behind

logger = logging.getLogger(__name__)

CODES = {
    400: "invalid_request",
    401: "invalid_token",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    429: "rate_limited",
    500: "server_error",
    502: "answer_failed",
    503: "unavailable",
}


class Cause(BaseModel):
    code: str = Field(description=f"One of: {', '.join(CODES.values())}.")
    message: str = Field(description="Written for a person.")
    param: str | None = Field(description="The field at fault, if there is one.")


class Error(BaseModel):
    error: Cause


class ApiError(Exception):
    def __init__(self, status: int, message: str, *, param: str | None = None, retry_after: int = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after
        self.body = Error(error=Cause(code=CODES[status], message=message, param=param)).model_dump()

    def response(self) -> JsonResponse:
        response = JsonResponse(self.body, status=self.status)
        if self.retry_after:
            response["Retry-After"] = self.retry_after
        if self.status == 401:
            response["WWW-Authenticate"] = "Bearer"
        if self.status == 502:
            response["X-Should-Retry"] = "false"  # OpenAI's clients would ask, and be counted, three times
        return response


def explained(error: Exception) -> ApiError:
    """Any exception as a caller may see it. The unexpected ones are logged."""
    if isinstance(error, ApiError):
        return error
    if isinstance(error, Throttled):
        return ApiError(429, str(error), retry_after=error.retry_after)
    if isinstance(error, UserError):
        return ApiError(error.status, str(error), retry_after=5 if isinstance(error, Unavailable) else 0)
    logger.error("an API request failed", exc_info=error)
    if outage := outage_behind(error):
        return explained(outage)
    return ApiError(500, SERVER_FAULT)
