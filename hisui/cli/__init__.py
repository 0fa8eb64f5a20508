"""The `hisui` command."""
