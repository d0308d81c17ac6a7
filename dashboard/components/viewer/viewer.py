"""Describe a visit's photographs, and the earlier ones with which they can be compared."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from posterior_pole.anatomy.landmarks import Anatomy, FieldCentre
from posterior_pole.clinic.cameras.dust import dust_rings
from posterior_pole.clinic.grading.results import StoredResult
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.findings import main_target
from posterior_pole.clinic.review.open_visit import OpenVisit
from posterior_pole.dashboard.components.outlines.outlines import OUTLINE_PARTS
from posterior_pole.dashboard.components.viewer.maps import target_labels
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.badges import colour_of
from posterior_pole.dashboard.ui.text import counted
from posterior_pole.dashboard.web.routes import CASES, photograph_url
from posterior_pole.options import MapMethod, Method

VIEWER_PARTS = (
    *OUTLINE_PARTS,
    *(f"viewer/{part}" for part in ("pictures", "pane", "lesion_strip", "viewer")),
)
NO_PICTURE = (
    "There is no photograph to show. Upload it again, sign it as ungradable, or remove it under More."
)


@dataclass(frozen=True)
class Photographs:
    """An open visit, with what is known of each of the patient's photographs, by case id."""

    opened: OpenVisit
    results: Mapping[int, StoredResult]
    """Only these cases have probabilities, a map and outlines. A masked visit has none."""
    anatomies: Mapping[int, Anatomy]

    def name(self, visit: Visit, case: Case) -> str:
        """Return words such as "Right eye 2, disc-centred"."""
        name, anatomy = _numbered(visit, case, case.eye_label), self.anatomies.get(case.id)
        return f"{name}, {anatomy.field.label.lower()}" if anatomy else name

    def contradicts_its_eye(self, case: Case) -> bool:
        return case.id in self.anatomies and self.anatomies[case.id].contradicts(case.eye)

    def field(self, case: Case) -> FieldCentre | None:
        return self.anatomies[case.id].field if case.id in self.anatomies else None


def describe_viewer(
    photographs: Photographs, first: int, method: Method | None, map_method: MapMethod
) -> dict[str, Any]:
    """`first` is the case to show large. `method` and `map_method` say how the maps are made."""
    visit = photographs.opened.visit
    earlier = [
        (other, case)
        for other in photographs.opened.all_visits
        if other.taken < visit.taken
        for case in other.cases
        if case.has_picture
    ]
    return {
        "visit": visit.id,
        "first": first,
        "photographs": [
            _photograph(photographs, visit, case)
            | _overlays(case, photographs.results.get(case.id), method, map_method)
            | {"counterpart": _counterpart(photographs, case, earlier)}
            for case in visit.cases
        ],
        "previous": [_earlier(photographs, other, case) for other, case in earlier],
    }


def _numbered(visit: Visit, case: Case, name: str) -> str:
    """Only the photographs of an eye that has several are numbered."""
    ids = [other.id for other in visit.of_eye(case.eye)]
    return f"{name} {ids.index(case.id) + 1}" if len(ids) > 1 else name


def _photograph(photographs: Photographs, visit: Visit, case: Case) -> dict[str, Any]:
    name, superseded = photographs.name(visit, case), case.id in visit.superseded
    anatomy = photographs.anatomies.get(case.id)
    fovea = anatomy.fovea if anatomy and not photographs.opened.visit.masked else None
    return {
        "case": case.id,
        "eye": case.eye,
        "url": photograph_url(case.digest) if case.has_picture else None,
        "missing": None if case.has_picture else NO_PICTURE,
        "alt": f"{case.display_name}, {name.lower()}",
        "name": _numbered(visit, case, case.eye_label.removesuffix(" eye")),
        "caption": f"{name}, superseded by a better one" if superseded else name,
        "warning": "It looks like the other eye" if photographs.contradicts_its_eye(case) else "",
        "superseded": superseded,
        "macula": bool(anatomy and anatomy.shows_macula and not superseded),
        "fovea": fovea and (fovea.x, fovea.y),
    }


def _overlays(
    case: Case, stored: StoredResult | None, method: Method | None, map_method: MapMethod
) -> dict[str, Any]:
    if stored is None:
        return {"dust": _dust(case, None)}
    verdict = stored.result.verdict
    status = {"label": verdict.label, "colour": colour_of(verdict.decision, verdict.priority)}
    if verdict.lacks_only_macula:  # It is as good as a field without the macula can be.
        status = {"label": "No macula", "colour": "gray"}
    query = urlencode({"method": method if method in stored.methods else stored.method, "map": map_method})
    return {
        "dust": _dust(case, stored),
        "status": status,
        "outlines": f"{CASES}/{case.id}/outlines",
        "map": {
            "url": f"{CASES}/{case.id}/map?{query}",
            "target": main_target(stored.result, stored.policy),
            "targets": target_labels(stored),
        },
    }


def _dust(case: Case, stored: StoredResult | None) -> dict[str, object]:
    """Return the rings around the camera's known dust, and the words that explain them."""
    rings = dust_rings(store(), case.id)
    legend = f"Rings mark {counted(len(rings), 'speck')} of this camera's dust."
    if stored:
        dust = stored.result.dust
        left_out = f" The model's answer leaves out {dust.specks} (profile {dust.profile})." if dust else ""
        legend += left_out or " The model's answer was made with them in the picture."
    return {"rings": rings, "legend": legend}


def _earlier(photographs: Photographs, visit: Visit, case: Case) -> dict[str, Any]:
    signed = visit.signoff and visit.signoff.grade.eyes.get(case.eye)
    return _photograph(photographs, visit, case) | {
        "label": f"{visit.taken}: {photographs.name(visit, case).lower()}",
        "caption": f"Earlier: {signed or 'not signed'}",
    }


def _counterpart(photographs: Photographs, case: Case, earlier: list[tuple[Visit, Case]]) -> int | None:
    """Return the place in `earlier` of the same eye's latest photograph: a good one, of the same field."""
    ranked = [
        (
            -visit.taken.toordinal(),
            other.id in visit.superseded,
            photographs.field(other) is not photographs.field(case),
            place,
        )
        for place, (visit, other) in enumerate(earlier)
        if other.eye is case.eye
    ]
    return min(ranked)[-1] if ranked else None
