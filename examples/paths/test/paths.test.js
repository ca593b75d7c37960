import assert from "node:assert/strict";
import test from "node:test";
import { locate } from "../src/paths.js";

test("serves a file", () => assert.equal(locate("/www", "a.txt"), "/www/a.txt"));
test("serves a name with two dots", () => assert.equal(locate("/www", "a..b"), "/www/a..b"));
