"""The asset report."""

from typing import Literal

from starlette.responses import Response

from nirdp.daemon.api.endpoints import JSON, Endpoints
from nirdp.daemon.daemon import Daemon
from nirdp.report.asset.build import asset_report
from nirdp.report.asset.formats import FORMATS
from nirdp.report.asset.options import ReportOptions

api = Endpoints()


class ReportQuery(ReportOptions, frozen=True, kw_only=True):
    asset: str  # not in the path, since a name may hold a slash
    format: Literal["html", "json", "csv"] = "html"


@api.route("GET", "/v1/report", media=("text/html", JSON, "text/csv"))
def get_report(daemon: Daemon, query: ReportQuery) -> Response:
    """An asset's report, with the options of `nirdp report`."""
    options = ReportOptions(
        **{name: getattr(query, name) for name in ReportOptions.__struct_fields__}
    )
    report = asset_report(daemon.store, daemon.models.settings, query.asset, options)
    wanted = FORMATS[query.format]
    return Response(wanted.write(report), media_type=wanted.media_type)
