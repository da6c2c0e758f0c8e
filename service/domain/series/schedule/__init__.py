"""Which instants are slots. A schedule alone says what is a gap, what comes next, and which periods to expect.

`rules` has the schedules. `placing` finds the one that some times follow, with `spacing`, `months` and `opening`.
`clocks` allows for summer time, and `offsets` keeps the local clock of times that were converted to UTC.
"""
