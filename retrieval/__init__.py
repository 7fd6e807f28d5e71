"""Finds the passages that answer a question. Knows nothing of Django."""

import os

# Both libraries report to their makers by default, and read these when they are first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
