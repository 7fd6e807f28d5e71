class ReasoningFilter:
    """Removes the `<think>…</think>` that some servers put before the answer, however the stream splits it."""

    OPEN, CLOSE = "<think>", "</think>"

    def __init__(self) -> None:
        self._held = ""
        self._answering = False

    def feed(self, text: str) -> str:
        if self._answering:
            return text
        self._held = (self._held + text).lstrip()
        while self._held.startswith(self.OPEN) and self.CLOSE in self._held:
            self._held = self._held.partition(self.CLOSE)[2].lstrip()
        if self.OPEN.startswith(self._held[: len(self.OPEN)]):
            return ""
        self._answering = True
        return self.flush()

    def flush(self) -> str:
        held, self._held = self._held, ""
        return "" if held.startswith(self.OPEN) else held
