import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from posterior_pole.labels.splits import with_splits


@given(
    st.lists(st.tuples(st.sampled_from(["", *"abcdefghijkl"]), st.integers(0, 4)), min_size=1),
    st.integers(0, 9),
)
def test_no_patient_is_in_two_splits_and_each_grade_is_shared_out(rows, seed):
    table = with_splits(pd.DataFrame(rows, columns=["patient", "dr_grade"]).assign(source="", split=""), seed)
    named = table.assign(patient=[patient or f"#{row}" for row, patient in enumerate(table["patient"])])
    patients = named.groupby("patient").agg(splits=("split", set), worst=("dr_grade", "max"))
    assert (patients["splits"].map(len) == 1).all()
    for _, group in patients.groupby("worst"):
        assert abs((group["splits"] == {"val"}).sum() - len(group) / 3) < 1


def test_a_users_own_splits_are_kept():
    table = pd.DataFrame({"patient": "", "source": "", "dr_grade": 0.0, "split": ["test", "", ""]})
    assert with_splits(table)["split"].tolist() == ["test", "", ""]
