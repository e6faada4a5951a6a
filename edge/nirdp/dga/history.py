"""Diagnoses kept by asset."""

from collections.abc import Iterable
from datetime import datetime, time

import msgspec

from nirdp.dga.records import Diagnosis
from nirdp.store.store import Store


def store_diagnoses(store: Store, diagnoses: Iterable[Diagnosis]) -> int:
    """Keep those that have an asset and a date, and return how many were new."""
    return store.gases.add(
        (diagnosis.asset, datetime.combine(diagnosis.sampled_on, time()), diagnosis)
        for diagnosis in diagnoses
        if diagnosis.asset and diagnosis.sampled_on
    )


def diagnoses_of(store: Store, asset: str) -> list[Diagnosis]:
    """Oldest sample first. A sample diagnosed more than once has its latest diagnosis."""
    stored = (
        msgspec.json.decode(row.record, type=Diagnosis) for row in store.gases.of_asset(asset)
    )
    return list({(each.sampled_on, *each.gases.values()): each for each in stored}.values())
