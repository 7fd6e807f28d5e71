"""Keeps a model's reasoning out of its answer."""

OPEN, CLOSE = "<think>", "</think>"


class ReasoningFilter:
    """Removes the `<think>…</think>` that some servers put before the answer, however the stream splits it."""

    def __init__(self) -> None:
        self._held = ""  # no more than part of a tag
        self._thinking = self._answering = False

    def feed(self, text: str) -> str:
        if self._answering:
            return text
        text, at = self._held + text, 0
        while True:
            if self._thinking:
                if (close := text.find(CLOSE, at)) < 0:
                    self._held = text[max(at, len(text) - len(CLOSE)) :]
                    return ""
                self._thinking, at = False, close + len(CLOSE)
            while text[at : at + 1].isspace():
                at += 1
            if not text.startswith(OPEN, at):
                break
            self._thinking, at = True, at + len(OPEN)
        self._held = text[at:]
        self._answering = not OPEN.startswith(self._held)
        return self.flush() if self._answering else ""

    def flush(self) -> str:
        held, self._held = self._held, ""
        return "" if self._thinking else held


def after_reasoning(reply: str) -> str:
    """Where the chat template writes the opening tag, reasoning is known only once its closing tag has come."""
    before, close, after = reply.partition(f"\n{CLOSE}")
    return after.lstrip() if close and OPEN not in before else reply
