"""Read the patient ID, eye and date from a file's name. Whatever is ambiguous is left empty."""

import re
from contextlib import suppress
from datetime import date, datetime
from pathlib import PurePosixPath

from posterior_pole.imaging.identity import Eye, Identity, is_placeholder, is_plausible_date

EYE_WORDS = {"right": Eye.RIGHT, "left": Eye.LEFT, "od": Eye.RIGHT, "os": Eye.LEFT}
EYE_INITIALS = {"r": Eye.RIGHT, "l": Eye.LEFT, "re": Eye.RIGHT, "le": Eye.LEFT}
"""These do not count next to a person's name, where they may be that person's initials."""
BOTH_EYES = {"ou", "both"}
VIEW_WORDS = (
    r"eye|macula|mac|disc|disk|centre|center|nasal|temporal|colou?r|cfp|fundus|retina|copy|retake|field"
)
CAMERA_WORDS = (
    r"c?img|im|mg|image|imgp|dsc[a-z]?|dcim|p(?=1\d{6}(?!\d))|pict?|picture|photo|pxl|scan|capture|frame"
    r"|file|export|untitled|screenshot|visit|session|exam|series|study"
)

_EYE = re.compile(rf"({'|'.join([*EYE_WORDS, *EYE_INITIALS])})(?:eye)?\d?", re.I)
_GLUED_EYE = re.compile(rf"(?<=\d)(?=(?:{'|'.join(EYE_WORDS)})(?:eye)?\d?(?![^\W_]))", re.I)
_FILLER = re.compile(rf"(?:{VIEW_WORDS}|{CAMERA_WORDS})\d*", re.I)
_COUNTER = re.compile(rf"(?<![^\W_])(?:{CAMERA_WORDS}|fundus|retina|eye)[\W_]*(?:\d+[\W_]*)*(?![^\W_])", re.I)
_DATE = re.compile(
    r"(?<!\d)(?:(?P<iso>20\d\d[-_. ]\d\d[-_. ]\d\d)|(?P<compact>20\d{6})"
    r"|(?P<local>\d\d?[-_. ](?:\d\d?|[a-z]{3})[-_. ]20\d\d))"
    r"(?P<time>[-_ T]?(?:[01]\d|2[0-3])(?P<colon>[-_.:]?)[0-5]\d(?P=colon)[0-5]\d)?(?!\d)",
    re.I,
)
DATE_FORMATS = {"iso": ["%Y-%m-%d"], "compact": ["%Y%m%d"], "local": ["%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y"]}


def from_name(name: str) -> Identity:
    """Parse a file name, which may start with folders. The patient ID is the text before the eye."""
    path = PurePosixPath(name)
    stem = path.stem if re.fullmatch(r"\.[a-z][a-z0-9]{2,3}", path.suffix, re.I) else path.name
    days, undated = _extract_dates(stem)
    eye, before, after = _find_eye(_GLUED_EYE.sub("_", undated))
    identifier = _patient_id(before) if eye else ""
    number_follows = re.search(r"\d{3}" if re.search(r"\d", identifier) else r"\d", after)
    if number_follows and re.search(r"[^\W\d_]{3}", identifier):
        identifier = ""  # As in `Topcon_OD_1001`, the number that tells patients apart may come last.
    if eye and not before and not days and not re.search(r"\d", after):
        # A file called only `left.jpg` is unique in its folder, so the folder names the patient.
        identifier = next(filter(None, map(_patient_id, reversed(grouping_folders(name)))), "")
    if is_placeholder(identifier):
        identifier = ""
    eye_and_date = f"{eye} {' '.join(sorted(map(str, days)))}"
    for folder in reversed(path.parent.parts):
        days = days or _extract_dates(folder)[0]
    if len(days) > 1:
        remark = f"its date could be {' or '.join(sorted(map(str, days)))}; set the date"
        return Identity(identifier, eye, eye_and_date_in_name=eye_and_date, remark=remark)
    return Identity(identifier, eye, min(days, default=None), eye_and_date_in_name=eye_and_date)


def grouping_folders(name: str) -> list[str]:
    """Return the file's folders without dates and eyes, which may differ between one patient's files."""
    folders = (_extract_dates(folder)[1].strip("-_. ") for folder in PurePosixPath(name).parent.parts)
    return [
        folder for folder in folders if folder and not _names_only_an_eye(re.sub("(?i)eyes?$", "", folder))
    ]


def _extract_dates(text: str) -> tuple[set[date], str]:
    """Return every date that the text may mean, and the text with its dates removed."""
    days: set[date] = set()

    def take(match: re.Match[str]) -> str:
        found = set()
        for kind, formats in DATE_FORMATS.items():
            for pattern in formats if match[kind] else ():
                with suppress(ValueError):
                    found.add(datetime.strptime(re.sub("[_. ]", "-", match[kind]), pattern).date())
        found = set(filter(is_plausible_date, found))
        rest = text[: match.start()] + text[match.end() :]
        if match["compact"] and not match["time"] and not re.search(r"\d", rest) and _names_only_an_eye(rest):
            # Eight digits alone may be a date or a patient ID, so they are used as neither.
            return "" if found else match[0]
        days.update(found)
        return "" if found else match[0]

    return days, _DATE.sub(take, text)


def _names_only_an_eye(text: str) -> bool:
    words = re.findall(r"[^\W_]+", text)
    return bool(words) and all(map(_EYE.fullmatch, words))


def _find_eye(text: str) -> tuple[Eye | None, str, str]:
    """Return the eye that the text names, the text before it and the text after it."""
    words = [word for word in re.finditer(r"[^\W_]+", text) if not _FILLER.fullmatch(word[0])]
    may_be_name = [word[0].isalpha() and not _EYE.fullmatch(word[0]) for word in words]
    found = []
    for index, word in enumerate(words):
        mark = match[1] if (match := _EYE.fullmatch(word[0])) else ""
        beside_a_name = any(may_be_name[max(0, index - 1) :]) or mark == "Le"  # "Le" is a surname.
        if eye := EYE_WORDS.get(mark.lower()) or (not beside_a_name and EYE_INITIALS.get(mark.lower())):
            found.append((word, eye))
    if len({eye for _, eye in found}) != 1 or BOTH_EYES & {word[0].lower() for word in words}:
        return None, "", ""
    word, eye = found[0]
    return eye, text[: word.start()].strip("-_. "), text[word.end() :]


def _patient_id(text: str) -> str:
    """Return the patient ID in the text, without a camera's counter or words that describe the view."""
    text = re.sub(rf"(?<![^\W_])(?:{VIEW_WORDS})(?![^\W_])", "", _COUNTER.sub("", text), flags=re.I)
    return re.sub(r"([-_. ])[-_. ]+", r"\1", text).strip("-_. ([")
