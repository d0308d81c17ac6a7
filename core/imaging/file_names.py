"""Read patient, eye and date from a file's name. A doubtful reading is no reading."""

import re
from contextlib import suppress
from datetime import date, datetime
from pathlib import PurePosixPath

from posterior_pole.imaging.identity import Eye, Identity, plausible

SURE_EYES = {"right": Eye.RIGHT, "left": Eye.LEFT, "od": Eye.RIGHT, "os": Eye.LEFT}
BRIEF_EYES = {"r": Eye.RIGHT, "l": Eye.LEFT, "re": Eye.RIGHT, "le": Eye.LEFT}
"""Beside a person's name these may be initials."""
BOTH_EYES = {"ou", "both"}
VIEW = r"eye|macula|mac|disc|disk|centre|center|nasal|temporal|colou?r|cfp|fundus|retina|copy|retake|field"
CAMERA = (
    r"c?img|im|mg|image|imgp|dsc[a-z]?|dcim|p(?=1\d{6}(?!\d))|pict?|picture|photo|pxl|scan|capture|frame|file|export"
    r"|untitled|screenshot|visit|session|exam|series|study"
)

_EYE = re.compile(rf"({'|'.join([*SURE_EYES, *BRIEF_EYES])})(?:eye)?\d?", re.I)
_GLUED_EYE = re.compile(rf"(?<=\d)(?=(?:{'|'.join(SURE_EYES)})(?:eye)?\d?(?![^\W_]))", re.I)
_FILLER = re.compile(rf"(?:{VIEW}|{CAMERA})\d*", re.I)
_COUNTER = re.compile(rf"(?<![^\W_])(?:{CAMERA}|fundus|retina|eye)[\W_]*(?:\d+[\W_]*)*(?![^\W_])", re.I)
_DATE = re.compile(
    r"(?<!\d)(?:(?P<iso>20\d\d[-_. ]\d\d[-_. ]\d\d)|(?P<compact>20\d{6})"
    r"|(?P<local>\d\d?[-_. ](?:\d\d?|[a-z]{3})[-_. ]20\d\d))"
    r"(?P<time>[-_ T]?(?:[01]\d|2[0-3])(?P<colon>[-_.:]?)[0-5]\d(?P=colon)[0-5]\d)?(?!\d)",
    re.I,
)
FORMATS = {"iso": ["%Y-%m-%d"], "compact": ["%Y%m%d"], "local": ["%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y"]}


def from_name(name: str) -> Identity:
    """`name` may start with folders. The patient is what stands before the eye."""
    path = PurePosixPath(name)
    stem = path.stem if re.fullmatch(r"\.[a-z][a-z0-9]{2,3}", path.suffix, re.I) else path.name
    days, undated = _take_dates(stem)
    eye, before, after = _find_eye(_GLUED_EYE.sub("_", undated))
    code = _code(before) if eye else ""
    if re.search(r"\d{3}" if re.search(r"\d", code) else r"\d", after) and re.search(r"[^\W\d_]{3}", code):
        code = ""  # As in `Topcon_OD_1001`, the number that tells patients apart may come last.
    if eye and not before and not days and not re.search(r"\d", after):
        code = next(
            filter(None, map(_code, reversed(place_of(name)))), ""
        )  # A folder holds only one `left.jpg`.
    slot = f"{eye} {' '.join(sorted(map(str, days)))}"
    for folder in reversed(path.parent.parts):
        days = days or _take_dates(folder)[0]
    if len(days) > 1:
        remark = f"its date could be {' or '.join(sorted(map(str, days)))}; set it"
        return Identity(code, eye, slot=slot, remark=remark)
    return Identity(code, eye, min(days, default=None), slot=slot)


def place_of(name: str) -> list[str]:
    """The file's folders, without dates and eyes, by which one patient's files may be sorted."""
    folders = (_take_dates(folder)[1].strip("-_. ") for folder in PurePosixPath(name).parent.parts)
    return [folder for folder in folders if folder and not _only_eye(re.sub("(?i)eyes?$", "", folder))]


def _take_dates(text: str) -> tuple[set[date], str]:
    """Every day that the text may mean, and the text without them."""
    days: set[date] = set()

    def take(match: re.Match[str]) -> str:
        found = set()
        for kind, formats in FORMATS.items():
            for pattern in formats if match[kind] else ():
                with suppress(ValueError):
                    found.add(datetime.strptime(re.sub("[_. ]", "-", match[kind]), pattern).date())
        found = set(filter(plausible, found))
        rest = text[: match.start()] + text[match.end() :]
        if match["compact"] and not match["time"] and not re.search(r"\d", rest) and _only_eye(rest):
            return "" if found else match[0]  # A date, or a patient's number: it is taken for neither.
        days.update(found)
        return "" if found else match[0]

    return days, _DATE.sub(take, text)


def _only_eye(text: str) -> bool:
    words = re.findall(r"[^\W_]+", text)
    return bool(words) and all(map(_EYE.fullmatch, words))


def _find_eye(text: str) -> tuple[Eye | None, str, str]:
    """The eye, and what stands before and after it."""
    words = [word for word in re.finditer(r"[^\W_]+", text) if not _FILLER.fullmatch(word[0])]
    may_be_name = [word[0].isalpha() and not _EYE.fullmatch(word[0]) for word in words]
    found = []
    for index, word in enumerate(words):
        mark = match[1] if (match := _EYE.fullmatch(word[0])) else ""
        beside_a_name = any(may_be_name[max(0, index - 1) :]) or mark == "Le"  # Which is a surname.
        if eye := SURE_EYES.get(mark.lower()) or (not beside_a_name and BRIEF_EYES.get(mark.lower())):
            found.append((word, eye))
    if len({eye for _, eye in found}) != 1 or BOTH_EYES & {word[0].lower() for word in words}:
        return None, "", ""
    word, eye = found[0]
    return eye, text[: word.start()].strip("-_. "), text[word.end() :]


def _code(text: str) -> str:
    """Without a camera's counter, and without words for the view."""
    text = re.sub(rf"(?<![^\W_])(?:{VIEW})(?![^\W_])", "", _COUNTER.sub("", text), flags=re.I)
    return re.sub(r"([-_. ])[-_. ]+", r"\1", text).strip("-_. ([")
