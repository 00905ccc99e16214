"""The options that `plan` and `compare` share, and the plan file that they come to."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gpuplan.readers.log_options import LogOptions

if TYPE_CHECKING:
    from gpuplan.readers.plans.schema import PlanFile

PlanPath = Annotated[
    Path | None, Argument(help="A TOML plan file. With no input: the lesson's example.")
]
Logs = Annotated[list[Path] | None, Option(help="A request log or a folder of them. Repeatable.")]
TtftMs = Annotated[
    float | None,
    Option(help="Limit on the time to the first token. Default: the plan file's, or 1000."),
]
ItlMs = Annotated[
    float | None,
    Option(help="Limit on the mean gap between tokens. Default: the plan file's, or 50."),
]
Today = Annotated[
    datetime | None, Option(formats=["%Y-%m-%d"], help="Act as if today were this date.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", help="Any key of a plan file, as in log.scale=10. Repeatable."),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


@dataclass(frozen=True)
class PlanOptions:
    path: Path | None
    logs: list[Path] | None
    ttft_ms: float | None
    itl_ms: float | None
    today: datetime | None
    settings: list[str] | None
    log_options: LogOptions

    def file(self, keys: dict[str, Any], load_tests: list[Path] | None = None) -> "PlanFile":
        """The plan file, with these options and any further `keys` written into it."""
        from gpuplan.readers.plans.files import parse_setting
        from gpuplan.readers.plans.options import as_settings, with_options

        day = self.today and self.today.date()
        keys = {"slo.ttft_ms": self.ttft_ms, "slo.itl_ms": self.itl_ms, "today": day} | keys
        given = {key: value for key, value in keys.items() if value is not None}
        given |= as_settings(self.log_options) | dict(map(parse_setting, self.settings or ()))
        return with_options(
            self.path, logs=self.logs or (), load_tests=load_tests or (), settings=given
        )
