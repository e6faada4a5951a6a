"""`nirdp dga`: diagnose faults from dissolved gases, add confirmed cases, train a model."""

from collections import Counter
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from nirdp.atomic import write_atomically
from nirdp.cli.terminal import (
    NOT_OK,
    Format,
    FormatOption,
    command_app,
    progress,
    say,
    show,
    show_json,
    show_table,
)
from nirdp.dga.cases import NO_CASES, Cases, add_own_cases, own_cases
from nirdp.dga.dates import read_dates
from nirdp.dga.diagnosis import diagnose as diagnose_analyses
from nirdp.dga.gases import GASES, MEANINGS
from nirdp.dga.history import store_diagnoses
from nirdp.dga.model import BUNDLED_MODEL, Method, load_gas_model
from nirdp.dga.reading import read_gas_table, typed_gases
from nirdp.dga.records import Diagnosis
from nirdp.dga.rules import RULE_TITLES
from nirdp.errors import InputError
from nirdp.store.store import Store
from nirdp_drivers.base import home_folder

app = command_app()

CasesArgument = Annotated[
    Path, typer.Argument(metavar="TABLE", help="The five gases in ppm, and a column 'fault'.")
]
EncodingOption = Annotated[
    str | None, typer.Option(help="Encoding of a table that is not Unicode, such as gbk.")
]


def _gas_option(name: str) -> Any:
    return typer.Option(help=f"{name}, in ppm.", metavar="PPM", rich_help_panel="Typed values")


def _storing_option(*names: str, help_text: str) -> Any:
    return typer.Option(*names, help=help_text, rich_help_panel="Storing by asset")


@app.callback(no_args_is_help=True)
def dga() -> None:
    """Diagnose faults from gases dissolved in the oil.

    Example: nirdp dga diagnose laboratory.csv
    """


@app.command()
def diagnose(
    table: Annotated[
        Path | None, typer.Argument(metavar="[TABLE]", help="A laboratory's CSV or workbook.")
    ] = None,
    h2: Annotated[str | None, _gas_option("Hydrogen")] = None,
    ch4: Annotated[str | None, _gas_option("Methane")] = None,
    c2h6: Annotated[str | None, _gas_option("Ethane")] = None,
    c2h4: Annotated[str | None, _gas_option("Ethylene")] = None,
    c2h2: Annotated[str | None, _gas_option("Acetylene")] = None,
    model: Annotated[
        Path | None, typer.Option(help="A model from `nirdp dga train`; else the bundled one.")
    ] = None,
    use_own: Annotated[
        bool,
        typer.Option("--own-cases/--no-own-cases", help="Consult the cases from `nirdp dga add`."),
    ] = True,
    asset: Annotated[
        str | None, _storing_option(help_text="The transformer, if the table does not name it.")
    ] = None,
    sampled: Annotated[
        str | None, _storing_option("--date", help_text="The day of sampling, such as 2024-03-25.")
    ] = None,
    day_first: Annotated[
        bool | None,
        _storing_option("--day-first/--month-first", help_text="How to read 01/02/2024."),
    ] = None,
    store: Annotated[
        bool, _storing_option(help_text="Keep the results that have an asset and a date.")
    ] = True,
    encoding: EncodingOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Name the fault, beside the verdicts of Duval's and the ratio methods.

    Example: nirdp dga diagnose --h2 260 --ch4 95 --c2h6 14 --c2h4 150 --c2h2 180
    """
    typed = dict(zip(GASES, (h2, ch4, c2h6, c2h4, c2h2), strict=True))
    if (table is None) == all(value is None for value in typed.values()):
        raise typer.BadParameter("Give either a table, or --h2, --ch4, --c2h6, --c2h4 and --c2h2.")
    asset = (asset or "").strip() or None
    [day] = read_dates([sampled or ""], lambda _: "--date", day_first)
    if table is None:
        analyses = typed_gases(typed).analyses(asset, day or (date.today() if asset else None))
    else:
        gas_table = read_gas_table(table, encoding)
        analyses = gas_table.analyses(asset, day, dated=store, day_first=day_first)
    if store and asset and not any(analysis.sampled_on for analysis in analyses):
        raise InputError(
            f"{table} gives no date of sampling, which a result needs to be stored.",
            "Add a column 'date', or give --date 2024-03-25.",
        )

    own = own_cases(home_folder()) if use_own else NO_CASES
    diagnoses = diagnose_analyses(analyses, load_gas_model(model or BUNDLED_MODEL), own)
    if output is Format.JSON:
        show_json(diagnoses)
    elif len(diagnoses) == 1:
        _show_one(diagnoses[0])
    else:
        _show_many(diagnoses)
    if own:
        say(f"Own confirmed cases consulted: {len(own)}.")
    if store and any(diagnosis.asset for diagnosis in diagnoses):
        _store(diagnoses)
    if any(diagnosis.status != "ok" for diagnosis in diagnoses):
        raise typer.Exit(NOT_OK)


@app.command()
def add(
    table: CasesArgument,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop the cases that were added before.")
    ] = False,
    encoding: EncodingOption = None,
) -> None:
    """Add your own confirmed cases. They count from the next diagnosis, with no retraining.

    Example: nirdp dga add inspected.csv
    """
    new = read_gas_table(table, encoding).cases()
    kept = add_own_cases(home_folder(), new, replace=replace)
    say(f"Cases read: {len(new)}. This device now holds {len(kept)}.")
    _show_classes(kept)


@app.command()
def train(
    table: CasesArgument,
    out: Annotated[Path, typer.Option(help="The ONNX file to write.")],
    method: Annotated[
        Method, typer.Option(case_sensitive=False, help="The Siamese networks are as published.")
    ] = Method.ENSEMBLE,
    credit: Annotated[str, typer.Option(help="The source of the cases, for the card.")] = "",
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seed of the training.")] = 0,
    encoding: EncodingOption = None,
) -> None:
    """Train a model on confirmed cases of any classes. Needs the train extra.

    Example: nirdp dga train cases.csv --out gases.onnx
    """
    cases = read_gas_table(table, encoding).cases()
    if out.resolve() == table.resolve():
        raise InputError(f"--out would overwrite {table}.", "Name a new file, such as gases.onnx.")
    training = import_module("nirdp_export.dga.training")
    with progress("Training") as on_progress:
        trained = training.train(cases, method, seed, credit, on_progress)
    write_atomically(out, trained.to_onnx())
    _show_classes(cases)
    if trained.card.accuracy is not None:
        show(f"Accuracy on cases left out in turn: {trained.card.accuracy:.1%}")
    say(f"Wrote {out}. Use it with: nirdp dga diagnose TABLE --model {out}")


def _store(diagnoses: list[Diagnosis]) -> None:
    left_out = sum(not (each.asset and each.sampled_on) for each in diagnoses)
    if left_out < len(diagnoses):
        with Store() as store:
            new = store_diagnoses(store, diagnoses)
        say(f"Stored by asset: {new} new, {len(diagnoses) - left_out - new} there already.")
    if left_out:
        say(f"Not stored, for want of an asset or a date (a column, or --date): {left_out}.")


def _show_classes(cases: Cases) -> None:
    counts = Counter(cases.faults)
    show_table(
        ["class", "cases", "meaning"],
        ([name, str(counts[name]), MEANINGS.get(name, "your own class")] for name in cases.classes),
    )


def _likeliest(diagnosis: Diagnosis, count: int) -> str:
    ranked = sorted(diagnosis.probabilities.items(), key=lambda item: -item[1])[:count]
    shown = [f"{name} {min(share, 0.99):.0%}" for name, share in ranked if share >= 0.005]
    return "-" if diagnosis.too_low or not shown else ", ".join(shown)


def _described(name: str | None) -> str:
    return f"{name} ({MEANINGS[name]})" if name in MEANINGS else name or "no diagnosis"


def _show_one(diagnosis: Diagnosis) -> None:
    if diagnosis.asset:
        show(f"Asset: {diagnosis.asset}, sampled {diagnosis.sampled_on or 'on an unknown date'}")
    show(f"Fault: {_described(diagnosis.fault)}")
    if diagnosis.probabilities and not diagnosis.too_low:
        show(f"Probabilities: {_likeliest(diagnosis, 4)}")
    if diagnosis.reason:
        show(diagnosis.reason)
    if any(diagnosis.rules.values()):
        show("")
        show_table(
            ["method", "verdict", ""],
            (
                [RULE_TITLES[rule], _described(name), "DISAGREES" * (rule in diagnosis.disagreeing)]
                for rule, name in diagnosis.rules.items()
            ),
        )


def _show_many(diagnoses: list[Diagnosis]) -> None:
    by_asset = any(each.asset for each in diagnoses)
    rule_names = [rule.replace("_", "-") for rule in RULE_TITLES]
    show_table(
        ["sample", *["asset", "date"] * by_asset, "fault", "probabilities", *rule_names, "note"],
        (
            [
                each.sample_id,
                *[each.asset or "-", str(each.sampled_on or "-")] * by_asset,
                each.fault or "-",
                _likeliest(each, 2),
                *(
                    (name or "-") + "*" * (rule in each.disagreeing)
                    for rule, name in each.rules.items()
                ),
                each.reason or "",
            ]
            for each in diagnoses
        ),
    )
    named = {name for each in diagnoses for name in (each.fault, *each.rules.values())}
    legend = [f"{name}: {meaning}" for name, meaning in MEANINGS.items() if name in named]
    show("\n" + "; ".join(["*: disagrees with the model", "-: no verdict", *legend]))
