"""The codes of sources and of metrics, with their meanings."""

PROBLEMS: dict[str, str] = {
    "bad_range": "`range`, `start`, `end` and `step` do not make a range of past times.",
    "source_failed": "The source cannot be reached, refused the service, redirected, failed, or sent no valid reply.",
    "source_timeout": "The source did not answer in time.",
    "unknown_source": "The operator has named no such source.",
}

NOTES: dict[str, str] = {
    "counter": "The series is a running total. Its rate is what varies.",
    "overlapping_windows": "The query's window is longer than the step, which builds autocorrelation in.",
    "partial_result": "The source says that its reply lacks some of the data.",
    "prometheus_info": "The Prometheus reply has a remark on the query.",
    "stale": "The series stopped reporting before the end of the range.",
}
