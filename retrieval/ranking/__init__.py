"""From the hits of each leg to an order and a verdict."""
