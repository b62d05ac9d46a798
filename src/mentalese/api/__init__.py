"""The public functions: they turn what users give into the library's own values."""
