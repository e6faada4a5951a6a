"""The store."""

from pathlib import Path
from typing import Self

from nirdp.store.calibrations import Calibrations, Files
from nirdp.store.database import Database
from nirdp.store.gases import Gases
from nirdp.store.readings import Readings
from nirdp.store.sessions import Sessions
from nirdp.store.units import Checks, References
from nirdp_drivers.base import home_folder

STORE_FILE = "store.sqlite"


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
