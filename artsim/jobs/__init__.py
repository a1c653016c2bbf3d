"""Background processes, whose state is entirely on disk so that they outlive the app."""
