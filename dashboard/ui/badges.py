"""Give each status a colour and an icon. Its name always stands beside them."""

from posterior_pole.clinic.records.cases import CaseStatus, Pending
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.referral.decision import Decision

LOOKS: dict[CaseStatus, tuple[str, str]] = {
    Decision.URGENT: ("red", ":material/emergency:"),
    Decision.REFER: ("orange", ":material/outbound:"),
    Decision.UNGRADABLE: ("violet", ":material/blur_on:"),
    Decision.UNCERTAIN: ("blue", ":material/help:"),
    Decision.NOT_FUNDUS: ("gray", ":material/hide_image:"),
    Decision.ERROR: ("gray", ":material/broken_image:"),
    Decision.ROUTINE: ("green", ":material/check_circle:"),
    Pending.MASKED: ("yellow", ":material/visibility_off:"),
    Pending.WAITING: ("gray", ":material/hourglass_top:"),
    Pending.INCOMPLETE: ("gray", ":material/incomplete_circle:"),
}


def colour_of(status: CaseStatus, priority: bool = False) -> str:
    """Suspected severe disease is red, even if the decision is only "uncertain"."""
    return LOOKS[Decision.URGENT if priority else status][0]


def badge(status: CaseStatus, label: str | None = None) -> str:
    colour, icon = LOOKS[status]
    return f":{colour}-badge[{icon} {label or status.label}]"


def visit_line(visit: Visit) -> str:
    """Return a visit's badge, followed by its caveat and what is to be done."""
    notes = [visit.caveat] if visit.caveat else []
    if visit.action:
        notes.append(str(visit.action))
    return f"{badge(visit.status, visit.label)} {'; '.join(notes)}"
