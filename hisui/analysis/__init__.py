"""Facts about the stage IR. Nothing here changes a program, or knows of a target."""
