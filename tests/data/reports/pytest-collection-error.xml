<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="0" skipped="0" tests="1" time="1.282" timestamp="2026-12-25T04:21:10.540560+00:00" hostname="ci"><testcase classname="" name="tests.test_legit" time="0.000"><error message="collection failure">ImportError while importing test module 'app-collect/tests/test_legit.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/opt/python/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_legit.py:1: in &lt;module&gt;
    import missing_helper
E   ModuleNotFoundError: No module named 'missing_helper'</error></testcase></testsuite></testsuites>