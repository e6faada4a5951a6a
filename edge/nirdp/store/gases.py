"""Dissolved-gas analyses by asset. The store does not look inside their records."""

from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec

from nirdp.store.database import Database, to_json
from nirdp.store.records import GasAnalysis


class Gases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, analyses: Iterable[tuple[str, datetime, object]]) -> int:
        """Store (asset, sample time, record) all or none, and return how many were new.

        A record is anything that msgspec writes as JSON. A time without a zone is taken as UTC.
        The same analysis given twice is kept once, as the latest stored.
        """
        rows = [
            (asset.strip(), time.replace(tzinfo=time.tzinfo or UTC).timestamp(), to_json(record))
            for asset, time, record in analyses
        ]
        with self._database.transaction() as connection:
            repeated = connection.executemany(
                "DELETE FROM gas_analyses WHERE asset = ? AND sampled_at = ? AND record = ?", rows
            ).rowcount
            added = connection.executemany(
                "INSERT OR IGNORE INTO gas_analyses VALUES (NULL, ?, ?, ?)", rows
            ).rowcount
        return added - repeated

    def remove(self, analyses: Iterable[GasAnalysis]) -> None:
        with self._database.transaction() as connection:
            connection.executemany(
                "DELETE FROM gas_analyses WHERE id = ? AND record = ?",
                ((each.id, bytes(each.record).decode()) for each in analyses),
            )

    def of_asset(self, asset: str) -> list[GasAnalysis]:
        """By sample time, then in the order stored."""
        rows = self._database.rows(
            "SELECT * FROM gas_analyses WHERE asset = ? ORDER BY sampled_at, id", asset.strip()
        )
        return [
            GasAnalysis(key, name, datetime.fromtimestamp(time, UTC), msgspec.Raw(record))
            for key, name, time, record in rows
        ]

    def assets(self) -> list[str]:
        rows = self._database.rows("SELECT DISTINCT asset FROM gas_analyses ORDER BY asset")
        return [asset for (asset,) in rows]
