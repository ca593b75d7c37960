# shellcheck shell=bash
guard() { printf 'def admits(path):\n    return not any(word in path for word in [%s])\n' "$(quoted "$@")" > "$package/__init__.py"; }
add() { printf '\n\ndef test_%s():\n    assert guard.admits("%s") == %s\n' "$1" "$2" "${3^}" >> tests/test_guard.py; }
layout() { package=$1 && mkdir -p "$package" tests && echo 'import guard' > tests/test_guard.py && printf '.venv\n__pycache__\n*.egg-info\n' > .gitignore; }

(
  PATH=$tools/python/bin:$PATH
  start && layout src/guard && touch pyproject.toml
  holds_for_the_runner pytest

  # A new name shows no flaw on the test's own line, and the same error does inside the code.
  echo 'def is_safe(): return True' >> src/guard/__init__.py && printf 'def test_new():\n    assert guard.is_safe()\n' >> tests/test_guard.py && judged 3 new && again
  printf 'def size(value): return value.strip()\n' >> src/guard/__init__.py && commit
  sed -i 's/value.strip()/str(value)/' src/guard/__init__.py && printf 'def test_number():\n    assert guard.size(1)\n' >> tests/test_guard.py && judged 0 number && again

  # An attack may crash the old code.
  printf 'import os\ndef parse(): os.abort()\n' >> src/guard/__init__.py && commit
  sed -i 's/os.abort()/pass/' src/guard/__init__.py && printf 'class TestDeep:\n    def test_crash(self):\n        guard.parse()\n' >> tests/test_guard.py && judged 0 crash && again

  # An attack may need the test before it. One that gets through once when it is run again is luck.
  printf 'paths = []\ndef test_first():\n    paths.append("..%%2fa")\ndef test_escaped():\n    assert not guard.admits(paths[0])\n' >> tests/test_guard.py
  guard ../ ..%2f && judged 0 && again
  mkdir "$top/state" && sed -i "1i writable = ['$top/state']" immune.toml && commit && add escaped ..%2fa false
  printf 'import os\ndef admits(path):\n    if "%%2f" not in path: return "../" not in path\n    os.mkdir(f"{STATE}/{len(os.listdir(STATE))}")\n    return len(os.listdir(STATE)) == 2\nSTATE = "%s"\n' "$top/state" > src/guard/__init__.py
  judged 1 && said "not deterministic" && again

  # A case goes with the data file that it is made from.
  mkdir tests/data && touch tests/data/{a,b} && printf 'import glob, pytest\n@pytest.mark.parametrize("file", glob.glob("tests/data/*"))\ndef test_file(file): pass\n' >> tests/test_guard.py
  commit && rm tests/data/b && exits 0 check && said removed && again

  # Mending what was expected to fail is no regression.
  printf 'import pytest\n@pytest.mark.xfail(strict=True)\ndef test_escaped():\n    assert not guard.admits("..%%2fa")\n' >> tests/test_guard.py && commit
  sed -i /xfail/d tests/test_guard.py && guard ../ ..%2f && judged 0
)

start && layout guard && guard ../ && add plain a true && rm .gitignore && mkdir venv && touch venv/pyvenv.cfg
exits 0 init --no-trial && said "Wrote venv/.gitignore" && git check-ignore -q venv/pyvenv.cfg

# In a uv workspace the member is installed from the working tree.
start && layout packages/guard/src/guard && touch "$package/__init__.py"
printf '[project]\nname = "guard"\nversion = "1"\n[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n' > packages/guard/pyproject.toml
printf '[project]\nname = "app"\nversion = "1"\ndependencies = ["guard", "pytest"]\n[tool.uv.workspace]\nmembers = ["packages/*"]\n[tool.uv.sources]\nguard = { workspace = true }\n' > pyproject.toml
"$tools/python/bin/uv" sync --quiet
holds_for_the_runner pytest

# Poetry keeps its environment outside the project.
start && layout guard && touch guard/__init__.py && mkdir "$top/bin" && ln -s "$tools/python/bin/poetry" "$top/bin" && PATH=$top/bin:$PATH
printf '[project]\nname = "guard"\nversion = "1"\nrequires-python = ">=3.10"\ndependencies = ["pytest"]\n' > pyproject.toml
poetry run python -m pip install --quiet pytest 2> /dev/null && touch poetry.lock && echo "$PWD" > "$(poetry run python -c 'import site; print(site.getsitepackages()[0])')/guard.pth"
holds_for_the_runner pytest

# unittest needs nothing installed, and Django's runner is built on it.
add() { printf '    def test_%s(self):\n        self.assertEqual(guard.admits("%s"), %s)\n' "$1" "$2" "${3^}" >> tests/test_guard.py; }
start && layout guard && printf 'import unittest\nclass Paths(unittest.TestCase):\n' >> tests/test_guard.py
holds_for_the_runner unittest
sed -i 's/def test_plain/async &/' tests/test_guard.py && exits 1 check && said "no longer runs" && again
echo 'def is_safe(): return True' >> guard/__init__.py && printf '    def test_new(self):\n        guard.is_safe()\n' >> tests/test_guard.py && judged 3 new
PATH=$tools/python/bin:$PATH
start && layout guard && touch tests/__init__.py && printf 'import django.test\nclass Paths(django.test.SimpleTestCase):\n' >> tests/test_guard.py
printf 'from django.conf import settings\nfrom django.core import management\nsettings.configure()\nmanagement.execute_from_command_line()\n' > manage.py
holds_for_the_runner unittest

# pytest's own failure is no test's, and tox may show how to keep clear of it.
start && layout guard && guard ../ && echo 'def test_plain(): guard.admits("a")' >> tests/test_guard.py && mkdir bench && echo 'def pytest_unknown(): pass' > bench/conftest.py
exits 0 init && said "unknown hook" && said "did not finish"
printf '[testenv]\ncommands = pytest {posargs:tests/}\n' > tox.ini && rm immune.toml && exits 0 init && said "1 passed, 0 failed"

# A mention of pytest does not make a project's tests pytest's.
start && layout guard && guard ../ && printf 'import unittest\nclass Paths(unittest.TestCase):\n    """No pytest here."""\n    def test_plain(self): pass\n' > tests/test_guard.py
exits 0 init && said "for unittest."

# The project's own command finds the programs of its environment.
start && layout guard && guard ../ && echo 'def test_plain(): guard.admits("a")' >> tests/test_guard.py
python3 -m venv --without-pip .venv && printf '#!/bin/sh\n' > .venv/bin/lint && chmod +x .venv/bin/lint && printf 'test:\n\tlint\n' > Makefile
printf 'defense = "d"\ntests = ["tests"]\nlink = [".venv"]\n[[suite]]\nrunner = "pytest"\nrun = "python -m pytest --junitxml={report} {tests}"\n' > immune.toml
echo .venv >> .gitignore && commit && echo >> Makefile && exits 0 check && said "own command: 1 passed"

# A pattern that makes pytest look into the code does not make that code tests.
start && layout guard && guard ../ && echo 'def test_plain(): guard.admits("a")' >> tests/test_guard.py
printf '[pytest]\npython_files = test_*.py __init__.py\n' > pytest.ini && exits 0 init && said "1 passed, 0 failed"
! grep -q '^tests.*__init__' immune.toml || fail
