"""What Python callers use; the commands add nothing to it but their output."""
