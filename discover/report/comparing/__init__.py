"""Methods side by side: runs are read, pooled over seeds, and shown as tables and figures."""
