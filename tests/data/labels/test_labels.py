import numpy as np
import pandas as pd
import pytest

from hebbkit.base.errors import InputError
from hebbkit.data.labels.given import to_labels


@pytest.mark.filterwarnings("ignore:'NA' is read as a class")
@pytest.mark.parametrize("blank", [-1, "-1", None, np.nan, "", pd.NA])
def test_names_are_kept_and_blanks_are_unlabelled(blank):
    classes, numbers = to_labels(["NA", blank, "007", "NA"], 4)
    assert classes.tolist() == ["007", "NA"] and numbers.tolist() == [1, -1, 0, 1]


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([1], "each of the 2"),
        (None, "none"),
        ([1, "a"], "mixes"),
        ([0.5, 1], "fractions"),
        ([b"a", b"b"], "not bytes"),
    ],
)
def test_what_is_not_labels_is_refused(y, cause):
    with pytest.raises(InputError, match=cause):
        to_labels(y, 2)


@pytest.mark.parametrize("blank", ["nan", "None", "<NA>", "#N/A", "?", "unlabelled", "-1.0"])
def test_text_that_stands_for_no_label_is_no_class(blank):
    with pytest.warns(UserWarning, match="read as no label"):
        classes, numbers = to_labels(["cat", blank, "dog"], 3)
    assert classes.tolist() == ["cat", "dog"] and numbers.tolist() == [0, -1, 1]


@pytest.mark.parametrize("y", [[-1, -1], [None, ""], np.full(2, np.nan)])
def test_there_can_be_no_labels(y):
    classes, numbers = to_labels(y, 2)
    assert len(classes) == 0 and numbers.tolist() == [-1, -1]


def test_spellings_of_a_class_are_one_class():
    classes, numbers = to_labels(["cat", "Cat", "cat\xa0", "1", "1.0", " "], 6)
    assert classes.tolist() == ["1", "cat"] and numbers.tolist() == [1, 1, 1, 0, 0, -1]


def test_fitted_classes_decide_the_spelling():
    assert to_labels(["Cat", "None"], 2, np.array(["None", "cat"]))[0].tolist() == ["None", "cat"]


@pytest.mark.parametrize("name", ["ca", "cats", "cta", "cat.", "c_at"])
def test_a_near_duplicate_is_named(name):
    with pytest.warns(UserWarning, match="nearly the same name"):
        to_labels(["cat", "cat", "dog", name], 4)


@pytest.mark.filterwarnings("error")
def test_distinct_names_raise_no_doubt():
    y = ["cat", "rat", "catfish", "1", "class1"] * 2 + ["class12", "class2", "10", "a", "b", "-5"]
    assert len(to_labels(y, len(y))[0]) == 11
