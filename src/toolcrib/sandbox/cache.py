"""Where this user's compiled JavaScript engine is kept."""

import os
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("TOOLCRIB_CACHE"):
        return Path(chosen)
    import platformdirs

    return Path(platformdirs.user_cache_dir("toolcrib"))
