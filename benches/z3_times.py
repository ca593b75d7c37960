"""Reads guard problems, one a line, and prints how many milliseconds Z3 takes to solve each."""

import json
import sys
import time
from fractions import Fraction
from typing import Any

import z3


def number(written: Any) -> Any:
    parts = written if isinstance(written, list) else [written]
    value = Fraction(*map(int, parts))
    return value.numerator if value.denominator == 1 else z3.Q(value.numerator, value.denominator)


def holds(atom: dict[str, Any]) -> Any:
    terms = [number(factor) * z3.Int(name) for name, factor in atom["coeff"].items()]
    total = z3.Sum(terms) + number(atom.get("const", 0))
    return total < 0 if atom.get("strict") else total <= 0


def milliseconds(problem: dict[str, Any]) -> float:
    solver = z3.Solver()
    for name, (low, high) in problem["box"].items():
        solver.add(int(low) <= z3.Int(name), z3.Int(name) <= int(high))
    solver.add([holds(atom) for atom in problem.get("domain", []) + problem["guard"]])
    solver.add(z3.Not(z3.And([holds(atom) for atom in problem["safety"]])))
    start = time.perf_counter()
    answer = solver.check()
    elapsed = time.perf_counter() - start
    assert answer == (z3.unsat if problem["sound"] else z3.sat), problem["id"]
    return elapsed * 1000


print(json.dumps([milliseconds(json.loads(line)) for line in sys.stdin]))
