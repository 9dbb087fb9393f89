"""Progress, W&B, plots and the summary, all drawn from journal events."""
