"""What a folder holds, for tests that nothing in it changed."""


def snapshot(folder):
    """Hidden files and empty folders count too."""
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}
