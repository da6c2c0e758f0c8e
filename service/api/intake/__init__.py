"""From the bytes of a request to its checked options and its series."""
