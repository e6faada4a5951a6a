"""Prometheus metrics. No label holds a user's text, so the number of series is bounded."""

from collections import Counter as Tally
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)

from nirdp.daemon.records import State, Status
from nirdp.daemon.status import MEGABYTE
from nirdp.store.records import Reading


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._counters = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.readings = Counter(
            "nirdp_readings", "Readings stored.", ["status", "simulated"], registry=registry
        )
        self.failures = Counter(
            "nirdp_scan_failures", "Scans that gave an error.", ["kind"], registry=registry
        )
        self.requests = Counter(
            "nirdp_http_requests", "Requests answered.", ["route", "code"], registry=registry
        )

    def exposition(self, status: Status, latest: Reading | None, streams: int) -> bytes:
        """DP is not among them: a gauge would go on showing an old value as the present one."""
        registry = CollectorRegistry()

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"nirdp_{name}", meaning, labels, registry=registry)

        instrument, expire_at = status.instrument, status.references_expire_at
        states = gauge("instrument_state", "1 for the present state.", "state")
        for state in get_args(State):
            states.labels(state).set(state == instrument.state)
        problems = gauge("problems", "Problems that /v1/status lists.", "kind")
        for kind, count in Tally(problem.kind for problem in status.problems).items():
            problems.labels(kind).set(count)
        for name, meaning, value in [
            ("simulated", "1 if the unit is simulated.", instrument.simulated),
            ("detector_celsius", "The detector's temperature.", instrument.detector_celsius),
            (
                "references_expiry_timestamp_seconds",
                "When the dark and white expire; 0 without any.",
                expire_at.timestamp() if expire_at else 0,
            ),
            (
                "last_reading_timestamp_seconds",
                "When the last reading was taken.",
                latest.taken_at.timestamp() if latest else None,
            ),
            ("disk_free_bytes", "Free on the store's disk.", status.free_disk_mb * MEGABYTE),
            ("store_bytes", "The store's size.", status.store_mb * MEGABYTE),
            ("event_streams", "Open event streams.", streams),
        ]:
            if value is not None:
                gauge(name, meaning).set(value)
        return generate_latest(self._counters) + generate_latest(registry)
