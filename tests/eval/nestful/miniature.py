"""A few made-up tools and plans in NESTFUL's format, for testing the code that reads it."""

import json

from tests.eval.nestful.data import FILES, RESULT

TEXT, NEEDED = {"type": "string"}, {"type": "string", "required": True}
SPECS = [
    {
        "name": "find_station",
        "description": "Find a station by its town.",
        "query_parameters": {"town": NEEDED},
        "output_parameters": {"code": TEXT, "full name": TEXT},
    },
    {
        "name": "Trains.Search",
        "description": "Find a train.",
        "parameters": {
            "from": NEEDED,
            "to": NEEDED,
            "seats": {"type": "integer"},
            "class": {"type": "enum", "allowed_values": ["first", "second"]},
        },
        "output_parameters": {"price": {"type": "number"}},
    },
]


def _call(number, name, **arguments):
    return {"label": f"var{number}", "name": name, "arguments": arguments}


def _journey(**changes):
    arguments = {"from": "$var1.code$", "to": "$var2.code$"} | changes
    return [
        _call(1, "find_station", town="Leeds"),
        _call(2, "find_station", town="York"),
        _call(3, "Trains.Search", **{k: v for k, v in arguments.items() if v is not None}),
    ]


SOUND = [_journey(), _journey(to="$var2.full name$")]
FAULTY = {
    "unknown argument": _journey(via="Selby"),
    "mistyped argument": _journey(seats="two"),
    "missing argument": _journey(to=None),
    "unknown tool": [_call(1, "find_airport", town="Leeds")],
    "undefined label": _journey(to="$var9.code$"),
    "value not allowed": _journey(**{"class": "third"}),
    "repeated label": [*_journey(), _call(1, "find_station", town="Hull")],
}


def write(folder):
    """Each of the three sets gets the same plans."""
    result = {"name": RESULT, "arguments": {"station": "$var1$"}}
    entries = [
        {"input": "Find a train from Leeds to York.", "output": [*calls, result]}
        for calls in (*SOUND, *FAULTY.values())
    ]
    for stem in FILES.values():
        (folder / f"{stem}-spec.json").write_text(json.dumps(SPECS))
        (folder / f"{stem}-data.json").write_text(json.dumps(entries))
    return folder
