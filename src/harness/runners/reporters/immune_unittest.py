# Runs unittest or a script that uses it, and writes one line for each test, as events.rs reads them.
# Its arguments are the program and that program's own, then `--`, then which tests to run.
import inspect
import json
import os
import runpy
import sys
import traceback
import unittest
from typing import Any, Callable, Dict, List, Optional, Tuple

TOP: str = os.getcwd()
REPORT = open(os.environ["IMMUNE_REPORT"], "a", buffering=1)
DIVIDE: int = sys.argv.index("--")
CHOICE: List[str] = sys.argv[DIVIDE + 1 :]
ONLY: Optional[str] = CHOICE.pop(0)[len("--only=") :] if CHOICE and CHOICE[0].startswith("--only=") else None
outcomes: Dict[int, Tuple[str, Any]] = {}


def place(test: Any) -> Tuple[str, List[str]]:
    """Gives a test's file and titles. One with no titles stands for a file that could not be loaded."""
    kind = type(test)
    if kind.__module__ == "unittest.loader":
        name: str = test._testMethodName
        folders = [os.path.join(folder, name.replace(".", "/") + ".py") for folder in sys.path]
        return os.path.relpath(next(filter(os.path.exists, folders), name), TOP), []
    if kind.__module__ in ("doctest", "unittest.suite"):
        return kind.__module__, [test.id()]
    file: str = getattr(sys.modules.get(kind.__module__), "__file__", None) or kind.__module__
    return os.path.relpath(file, TOP), [kind.__qualname__, test.id().split(kind.__qualname__ + ".", 1)[-1]]


def record(test: Any, outcome: str, error: Any) -> None:
    file, titles = place(test)
    stack = "".join(traceback.format_exception(*error)) if error else ""
    message = "".join(traceback.format_exception_only(*error[:2])) if error else ""
    if error and not titles:
        outcome, message = "erred", message.strip().splitlines()[-1]
    texts = [text[-20000:].encode(errors="replace").decode() for text in (message, stack)]
    event = {"file": file, "titles": titles, "attempts": [outcome], "message": texts[0], "stack": texts[1]}
    REPORT.write(json.dumps({"test": event}) + "\n")


def follow(method: str, then: Callable[..., Any]) -> None:
    original = getattr(unittest.TestResult, method)

    def wrapper(self: Any, *arguments: Any) -> Any:
        # A test may run tests of its own, with a result that nothing prints.
        if isinstance(self, unittest.TextTestResult):
            then(*arguments)
        return original(self, *arguments)

    setattr(unittest.TestResult, method, wrapper)


def note(test: Any, outcome: str, error: Any = None) -> None:
    if not isinstance(test, unittest.TestCase):
        # This is the set-up of a class or a module.
        record(test, "erred" if error else outcome, error)
    elif outcomes.get(id(test), ("",))[0] != "failed":
        outcomes[id(test)] = (outcome, error)


def is_chosen(test: Any) -> bool:
    if not isinstance(test, unittest.TestCase):
        return True
    file, titles = place(test)
    return (not CHOICE or file in CHOICE) and (ONLY is None or not titles or " > ".join(titles) == ONLY.split(" #")[0])


def call_test(test: Any, method: Callable[[], Any]) -> None:
    def checked() -> Any:
        value = method()
        # A plain TestCase never starts a method that is async or that yields, and calls it passed.
        if inspect.iscoroutine(value) or inspect.isgenerator(value):
            value.close()
            raise unittest.SkipTest("its body never ran")
        return value

    call_method(test, checked)


call_method: Callable[..., Any] = getattr(unittest.TestCase, "_callTestMethod", print)
setattr(unittest.TestCase, "_callTestMethod", call_test)
follow("addSuccess", lambda test: note(test, "passed"))
follow("addFailure", lambda test, error: note(test, "failed", error))
follow("addError", lambda test, error: note(test, "failed", error))
follow("addSubTest", lambda test, _, error: note(test, "failed" if error else "passed", error))
follow("addSkip", lambda test, _: note(test, "skipped"))
follow("addExpectedFailure", lambda test, _: note(test, "skipped"))
follow("addUnexpectedSuccess", lambda test: note(test, "failed"))
follow("stopTest", lambda test: record(test, *outcomes.pop(id(test), ("skipped", None))))
follow("stopTestRun", lambda: REPORT.write('{"end":{}}\n'))
add_test = unittest.TestSuite.addTest
setattr(unittest.TestSuite, "addTest", lambda suite, test: add_test(suite, test) if is_chosen(test) else None)

follow("startTestRun", lambda: REPORT.write('{"start":{}}\n'))
sys.argv = sys.argv[1:DIVIDE]
sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
try:
    if sys.argv[0].endswith(".py"):
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
except SystemExit as ending:
    # Since Python 3.12, running no test gives this code.
    sys.exit(0 if ending.code == 5 else ending.code)
