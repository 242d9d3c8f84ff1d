"""Parts of a line whose digits must not be read as plain numbers.

A path, an id or a version is no value, and is blanked. A date or an amount with a unit is one value, and is
wrapped, so that it stays in one piece until it is read. Both keep their length, so columns stay aligned.
"""

import re

BLANK = "\ue000"
# A wrapped character is moved into Unicode's area for private use.
_WRAPPED_FROM = 0xE100
_WRAP = {code: _WRAPPED_FROM + code for code in range(0x400)}
_UNWRAP = {wrapped: code for code, wrapped in _WRAP.items()}
# For a character class of a regular expression: whatever is blanked or wrapped.
MASKED = "\ue000-\ue4ff"

_AMOUNT = r"\d+(?:,\d{3}){0,4}(?:\.\d*)?(?:e[-+]?\d+)?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:[a-z]{0,6}(?<=[yhletr]))?"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )"
_DAY = rf"(?:{_MONTH} +\d\d?\b(?!\.\d)|(?<!\.)\d\d? {_MONTH}\b)"
_CLOCK = (
    r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?:Z| ?[-+]\d\d:?\d\d| (?:UTC|GMT|[A-Z]{1,2}[SDE]T)\b)?"
)
_TIME_UNIT = r"(?:[nµμum]?s|secs?|mins?|hrs?|[mh])"
_LARGE_TIME_UNIT = r"(?:days?|hours?|hrs?|minutes?|mins?|[dhm])"
# "0.3 tokens/s: 900" and "0.9 min 0.8" go on with a label, not a unit.
_NO_VALUE_FOLLOWS = r"(?!\s*[:=]?\s*-?\d)"

DATE = (
    r"(?:19|20)\d\d(?:[-_./][01]?\d[-_./][0-3]?\d|[01]\d[0-3]\d)"
    r"(?:[-_T]?\d\d(?:[-_:.hm]?\d\d){1,2}(?:[-_.]?\d{3,9}(?![a-z\d]))?Z?)?"
)
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
RANDOM_ID = rf"(?:{_UUID}|(?=\d*[a-f])(?=[a-f]*\d)(?!\d+e\d{{1,3}}\b)[0-9a-f]{{7,}})"

_PLACES = (
    r"\b[a-z]{2,8}://\S+",
    r"""(?<![\w.+)\]/%])(?:~|\.\.?|[A-Z]:)?[/\\](?![\d.]+(?![\w/]))[\w.~-](?:[^\s'",;|)\]]*[\w/])?""",
    r"(?<![\w./=-])[\w.-]+(?:/[\w.=-]+)+\.[a-z]{1,7}\b(?::\d+)?",
    r"(?<![\w.])[\w.]+\.(?:py|cc|cpp):\d+",
)
# Digits alone stay a number, and 12/30/17 stays three, unless a time of day follows.
_MOMENTS = (
    rf"(?<![\d.])(?!\d+\b(?![-_./]\d)){DATE}(?:[-+]\d\d:?\d\d)?(?!\.?\d)(?: {_CLOCK})?",
    rf"(?<![\w./])\d\d?(?P<mark>[/.-])\d\d?(?P=mark)(?:20\d\d\b|\d\d(?=,? (?:at )?{_CLOCK}))(?: {_CLOCK})?",
    rf"\b(?:{_WEEKDAY}{_DAY}|{_DAY}(?=,? (?:{_CLOCK}|20\d\d\b)))(?:,? {_CLOCK})?(?:,? 20\d\d)?",
    rf"(?<![\w.]){_CLOCK}(?![\d.]\d)",
)
# "1h 2m 3s" is one duration.
_DURATION = rf"(?:\d+ ?{_LARGE_TIME_UNIT},? ?)+[\d.]+ ?(?:seconds?|secs?|s|{_LARGE_TIME_UNIT})\b"
_UNITS = (
    r"[a-zA-Z]*/(?:s|sec)\b",
    rf" ?(?:[a-zA-Z]+ ?)?(?:/ ?|per )(?:s|sec|second|min|minute|hour)\b{_NO_VALUE_FOLLOWS}",
    rf"{_TIME_UNIT}\b(?:/\w+)?",
    r" ?(?:[nµμm]s|secs?|(?:milli|micro)?seconds?|minutes?|hours?)\b(?! *=|: *\d)(?:/\w+)?",
    rf" (?:(?!m\b){_TIME_UNIT}|fps|Hz)(?![\w'=:-]){_NO_VALUE_FOLLOWS}(?:/\w+)?",
    r" ?[kKMGT]i?B\b",
)
_IDS_AND_VERSIONS = (
    rf"\b(?:0x[0-9a-f]+|(?<!\.){RANDOM_ID})\b",
    r"(?<![\w.])v?\d+(?:\.\d+){2,}(?!,\d)[\w+]*(?::\d+)?",
)
_SIGNED_AMOUNT = rf"(?<![\w.])-?{_AMOUNT}"
_ONE_VALUE = "|".join((*_MOMENTS, rf"(?<![\w.]){_DURATION}", f"{_SIGNED_AMOUNT}(?:{'|'.join(_UNITS)})"))
_SPECIAL = re.compile("|".join((*_PLACES, f"(?P<value>{_ONE_VALUE})", *_IDS_AND_VERSIONS)))
_AMOUNT_AND_UNIT = re.compile(rf"(-?{_AMOUNT}) ?(\D+)")
_MOMENT = re.compile("|".join(_MOMENTS))
_MASKED_PART = re.compile(f"[{MASKED}]+")


def masked(text: str) -> str:
    def mask(found: re.Match[str]) -> str:
        return found[0].translate(_WRAP) if found["value"] else BLANK * len(found[0])

    return _SPECIAL.sub(mask, text)


def unwrapped(text: str) -> str:
    return text.translate(_UNWRAP)


def has_masks(text: str) -> bool:
    return _MASKED_PART.search(text) is not None


def with_masks_replaced(text: str, replacement: str) -> str:
    return _MASKED_PART.sub(replacement, text)


def amount_and_unit(text: str) -> tuple[str, str] | None:
    """For the text of one wrapped value, such as "3.2 ms". None for a date or a duration in several units."""
    found = _AMOUNT_AND_UNIT.fullmatch(text)
    return (found[1].replace(",", ""), found[2]) if found else None


def holds_a_moment(text: str) -> bool:
    """Whether there is a date or a time of day in it."""
    return _MOMENT.search(text) is not None
