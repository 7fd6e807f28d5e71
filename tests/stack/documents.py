"""Made-up documents. No two hold the same text, so each costs the worker real embedding."""

from uuid import uuid4

REFUNDS = "# Refunds\n\nA refund reaches the customer's card in five working days.\n"
REFUND_QUESTION = "How long does a refund take?"
SHIPPING = "Parcels leave the warehouse within a day."


def manual(sections):
    step = "Hold the reset button on unit {} until the lamp blinks, then let the controller calibrate itself. "
    parts = (f"## Step {n}\n\n" + "".join(step.format(uuid4().hex[:6]) for _ in range(4)) for n in range(sections))
    return "# Controller manual\n\n" + "\n\n".join(parts)


def manuals(count):
    return {f"manual-{uuid4().hex}.md": manual(2) for _ in range(count)}
