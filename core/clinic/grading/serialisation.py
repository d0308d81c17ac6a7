"""Write verdicts, policies and a decision's inputs as the JSON that the store holds, and read them back."""

import json
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter

from posterior_pole.referral.decision import Verdict
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.referral.policy import Policy


def _with_risk_score(stored: dict[str, Any]) -> dict[str, Any]:
    """The store calls the risk score `need`."""
    return stored | {"risk_score": stored["need"]}


VERDICT_JSON: TypeAdapter[Verdict] = TypeAdapter(Annotated[Verdict, BeforeValidator(_with_risk_score)])


def verdict_to_json(verdict: Verdict) -> str:
    fields = dict(vars(verdict))
    fields["need"] = fields.pop("risk_score")
    return json.dumps(fields)


def policy_to_json(policy: Policy) -> str:
    return json.dumps(vars(policy))


def policy_from_json(text: str) -> Policy:
    return Policy(**json.loads(text))


def inputs_to_json(inputs: DecisionInputs) -> str:
    return json.dumps(inputs.flat())


def inputs_from_json(text: str) -> DecisionInputs:
    return DecisionInputs.from_flat(json.loads(text))
