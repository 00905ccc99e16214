"""The command-line options of every command that reads a request log."""

from gpuplan.commands._option_groups import Command, with_option_group
from gpuplan.readers.log_options import LogOptions

HELP = {
    "time_column": "The log's column of arrival times.",
    "prompt_column": "The log's column of prompt tokens; in JSON, a path such as usage.in.",
    "output_column": "The log's column of output tokens.",
    "time_unit": "The unit of arrival times that are plain numbers.",
    "date_order": "Whether 03/04/2025 has the day or the month first.",
    "time_zone": "The service's time zone, such as Europe/Berlin. Times with no offset are in it.",
    "total_column": "The log's column of total tokens, which checks the others. `none` ignores it.",
    "only": "Keep the rows with KEY=VALUE, as in model=llama-70b. * matches any text. Repeatable.",
    "prometheus": "A Prometheus server's URL, to read in place of a log. Token: $PROMETHEUS_TOKEN.",
    "prometheus_days": "How many days to read from Prometheus, up to 92. Default: 7.",
    "requests_column": "If a row stands for many requests, the column that counts them, or `none`.",
    "bucket_values": "Whether the counts of requests are rates, counts or a running total.",
    "bucket_burst_factor": "Assume a five-minute peak of this many times the busiest row's rate.",
}


def with_log_options(command: Command) -> Command:
    """Give a command the log options, gathered in its keyword parameter `log_options`.

    Declare it as `def simulate(log: Path, *, log_options: LogOptions, ...)`.
    """
    return with_option_group(command, "log_options", LogOptions, HELP, "Reading a log")
