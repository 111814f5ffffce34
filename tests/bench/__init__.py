"""make bench. Each module here whose name has no leading underscore defines run(bench)."""
