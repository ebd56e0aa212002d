import pytest

from workers.tvm_api.suite import tests_of as files_that_test


@pytest.mark.parametrize("folder", ["arith", "sym"])
def test_an_analysis_is_tested_in_the_folder_that_tvm_has_today(folder):
    found = files_that_test([f"src/{folder}/int_set.cc"])
    assert found == ("int_set", "tests/python/sym/test_sym_intset.py")
