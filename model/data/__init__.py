"""What people did, as checked tables."""
