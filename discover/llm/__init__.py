"""Model pools and the gateway to them."""
