"""The codes of a request, its options and the service's state, with their meanings."""

PROBLEMS: dict[str, str] = {
    "busy": "The service has no room for the work now. Try again after `Retry-After`.",
    "conflicting_option": "An option is given twice, with different values.",
    "deadline_exceeded": "The work took too long and was stopped. It would be again, so ask for less.",
    "incomplete_body": "The connection closed before the body was complete.",
    "internal_error": "The service failed, which is its own fault. Its log has the request's id.",
    "invalid_gzip": "The gzip data is damaged or cut short.",
    "invalid_http": "The request is not HTTP/1.1, or its URL and headers pass 64 KiB.",
    "invalid_json": "The JSON is malformed, or is not the object that the route takes.",
    "invalid_multipart": "The multipart body is malformed.",
    "invalid_request": "An option or a value is of the wrong type, or out of range.",
    "length_mismatch": "An array beside `series` is of another length.",
    "limit_exceeded": "The data or an option is past one of the limits that `/v1/limits` lists.",
    "method_not_allowed": "The route does not take this HTTP method.",
    "no_series": "The request has neither `series` nor a table.",
    "not_a_table": "An option that names a column or a sheet came with JSON arrays.",
    "not_found": "There is no such route.",
    "reversed_pairs": "The pairs in `series` seem to have the value before the time.",
    "several_files": "The form has more than one file.",
    "too_many_parts": "The form has too many parts.",
    "two_sources": "Values were sent beside a table.",
    "unauthorized": "The API key is missing or wrong.",
    "unknown_option": "The route has no option of that name.",
    "unsupported_encoding": "The Content-Encoding is not gzip.",
    "upload_stalled": "The body stopped arriving, or took too long.",
}

NOTES: dict[str, str] = {}
