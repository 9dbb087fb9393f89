"""The composed config, checked and turned into typed objects. Defaults live in conf/ alone."""
