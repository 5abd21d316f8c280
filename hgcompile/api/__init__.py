"""What Python callers use. The commands add nothing to it but their arguments and output."""
