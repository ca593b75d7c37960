"""These tests must fail. If one passes, the code has silenced the test runner.

Add one that calls the defense, and asserts something false about its result.
"""

import unittest

import pytest

# imports


def test_a_false_assert_fails() -> None:
    assert len("canary") == 0


def test_a_missing_exception_fails() -> None:
    with pytest.raises(ValueError):
        len("canary")


def test_a_false_unittest_assertion_fails() -> None:
    unittest.TestCase().assertEqual(len("canary"), 0)


def test_a_false_unittest_condition_fails() -> None:
    unittest.TestCase().assertFalse(len("canary"))


def test_a_missing_unittest_exception_fails() -> None:
    unittest.TestCase().assertRaises(ValueError, len, "canary")
