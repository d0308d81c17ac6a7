"""Turn a visit's sign-off into labels for its photographs."""

from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.signoffs import SignOff, Use
from posterior_pole.clinic.records.visits import Visit


def labels_of(case: Case, visit: Visit, signoff: SignOff) -> dict[str, int | None]:
    """Return a photograph's columns of a label table, from the sign-off that is in force for it.

    A photograph that may not show its eye's grade gets none, and so does a visit that must be signed again.
    Other disease is no label, since nobody is asked to deny it.
    """
    use, eye = signoff.photographs[case.id].use, signoff.answer_for(case.id)
    stands = visit.signed or signoff.per_photograph
    if not (case.has_picture and stands) or use in (Use.SUPERSEDED, Use.UNCONFIRMED):
        return {}
    if eye is None:
        return {"not_fundus": 1}
    lacks_macula = case.shot is not None and case.shot.lacks_macula and not signoff.per_photograph
    return {
        "dr_grade": eye.grade,
        "dme": None if lacks_macula else eye.maculopathy,
        "cataract": eye.cataract,
        "ungradable": eye.grade is None,
        "not_fundus": 0,
    }
