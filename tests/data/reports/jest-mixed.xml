<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="5" failures="2" errors="0" time="0.815">
  <testsuite name="legit" errors="0" failures="2" skipped="1" timestamp="2026-12-25T04:24:15" time="0.431" tests="5">
    <testcase classname="legit refund passes" name="legit refund passes" time="0.006">
    </testcase>
    <testcase classname="legit hours fails" name="legit hours fails" time="0.015">
      <failure>Error: expected 9 to 5
    at Object.&lt;anonymous&gt; (app-js/legit.jest.cjs:3:35)
    at Promise.finally.completed (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:1834:28)
    at new Promise (&lt;anonymous&gt;)
    at callAsyncCircusFn (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:1774:10)
    at _callCircusTest (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:1167:40)
    at _runTestInContext (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:1103:3)
    at runTestWithContext (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:996:5)
    at _runTestsForDescribeBlockOnce (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:1008:11)
    at _runTestsForDescribeBlock (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at _runTestsForDescribeBlockOnce (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:1003:11)
    at _runTestsForDescribeBlock (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at run (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:789:3)
    at runAndTransformResultsToJestFormat (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:2300:21)
    at jestAdapter (tools/js/node_modules/jest-circus/build/runner.js:111:19)
    at runTestInternal (tools/js/node_modules/jest-runner/build/index.js:247:16)
    at runTest (tools/js/node_modules/jest-runner/build/index.js:315:7)</failure>
    </testcase>
    <testcase classname="legit invoice skipped" name="legit invoice skipped" time="0">
      <skipped/>
    </testcase>
    <testcase classname="legit orders replies" name="legit orders replies" time="0.001">
    </testcase>
    <testcase classname="legit billing replies" name="legit billing replies" time="0.005">
      <failure>Error: no reply
    at Object.&lt;anonymous&gt; (app-js/legit.jest.cjs:6:59)
    at Promise.finally.completed (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:1834:28)
    at new Promise (&lt;anonymous&gt;)
    at callAsyncCircusFn (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:1774:10)
    at _callCircusTest (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:1167:40)
    at _runTestInContext (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:1103:3)
    at runTestWithContext (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:996:5)
    at _runTestsForDescribeBlockOnce (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:1008:11)
    at _runTestsForDescribeBlock (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at _runTestsForDescribeBlockOnce (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:1003:11)
    at _runTestsForDescribeBlock (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at _runTestsForDescribeBlockOnce (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:1003:11)
    at _runTestsForDescribeBlock (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at run (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:789:3)
    at runAndTransformResultsToJestFormat (tools/js/node_modules/jest-circus/build/jestAdapterInit.js:2300:21)
    at jestAdapter (tools/js/node_modules/jest-circus/build/runner.js:111:19)
    at runTestInternal (tools/js/node_modules/jest-runner/build/index.js:247:16)
    at runTest (tools/js/node_modules/jest-runner/build/index.js:315:7)</failure>
    </testcase>
    <testcase classname="legit warranty todo" name="legit warranty todo" time="0">
    </testcase>
  </testsuite>
</testsuites>