"""Starts a new project from the files in `starter/`."""

from pathlib import Path

from toolcrib.core.errors import ProjectError

_STARTER = Path(__file__).with_name("starter")


def create_project(folder: Path) -> tuple[list[str], list[str]]:
    """Return the files that were created, and those that were there already and are kept."""
    created: list[str] = []
    kept: list[str] = []
    for source in sorted(_STARTER.rglob("*")):
        if source.is_dir() or "__pycache__" in source.parts:
            continue
        name = source.relative_to(_STARTER).as_posix()
        target = folder / name
        if target.exists():
            kept.append(name)
            continue
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(source.read_bytes())
        except OSError as error:
            raise ProjectError(f"{target} cannot be created: {error.strerror}.") from None
        created.append(name)
    return created, kept
