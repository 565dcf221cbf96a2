"""What each command does: read, derive what is missing, compute, write."""
