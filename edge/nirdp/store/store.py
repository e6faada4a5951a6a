"""The store, and the folder in which it lives."""

import os
from pathlib import Path
from typing import Self

from platformdirs import user_data_path

from nirdp.store.calibrations import Calibrations, Files
from nirdp.store.database import Database
from nirdp.store.gases import Gases
from nirdp.store.readings import Readings
from nirdp.store.sessions import Sessions
from nirdp.store.units import Checks, References

STORE_FILE = "store.sqlite"


def home_folder() -> Path:
    """NIRDP_HOME, else the platform's data folder."""
    chosen = os.environ.get("NIRDP_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path("nirdp", appauthor=False)


class Store:
    """Opens the store in `folder` (by default the user's), making or migrating it as needed.

    Threads may share one Store. Whatever a method has written is on the disk when it returns.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.path = (folder or home_folder()) / STORE_FILE
        self._database = database = Database(self.path)
        self.readings = Readings(database)
        self.references = References(database)
        self.checks = Checks(database)
        self.files = Files(database)
        self.calibrations = Calibrations(database)
        self.sessions = Sessions(database)
        self.gases = Gases(database)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
